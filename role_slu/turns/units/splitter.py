from role_slu.turns.splitter import *  # noqa: F403
