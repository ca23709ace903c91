from role_slu.transcripts.parsing.dialogues import *  # noqa: F403
