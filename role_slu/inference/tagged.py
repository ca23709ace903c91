from role_slu.inference.tables import *  # noqa: F403
