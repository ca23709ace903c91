from role_slu.transcripts.parts.grid import *  # noqa: F403
