from role_slu.transcripts.parsing.columns import *  # noqa: F403
