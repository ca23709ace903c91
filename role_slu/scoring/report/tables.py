from role_slu.scoring.tables import *  # noqa: F403
