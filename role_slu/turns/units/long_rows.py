from role_slu.turns.unit_rows import *  # noqa: F403
