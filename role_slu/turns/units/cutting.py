from role_slu.turns.cutting import *  # noqa: F403
