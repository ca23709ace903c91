from role_slu.transcripts.checks.doubtful_labels import *  # noqa: F403
