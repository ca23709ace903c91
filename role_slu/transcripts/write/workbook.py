from role_slu.transcripts.writing import *  # noqa: F403
