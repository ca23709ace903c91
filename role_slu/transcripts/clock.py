from role_slu.transcripts.times import *  # noqa: F403
