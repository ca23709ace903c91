from role_slu.scoring.summary import *  # noqa: F403
