from role_slu.turns.role_model import *  # noqa: F403
