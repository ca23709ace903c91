from role_slu.turns.role_guessing import *  # noqa: F403
