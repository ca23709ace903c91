from role_slu.transcripts.describing import *  # noqa: F403
