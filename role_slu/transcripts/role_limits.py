from role_slu.transcripts.group import *  # noqa: F403
