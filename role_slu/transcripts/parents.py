from role_slu.transcripts.codebook import *  # noqa: F403
