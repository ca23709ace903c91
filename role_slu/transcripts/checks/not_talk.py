from role_slu.transcripts.checks.wrong_columns import *  # noqa: F403
