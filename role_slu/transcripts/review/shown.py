from role_slu.transcripts.review_answers import *  # noqa: F403
