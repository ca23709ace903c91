from role_slu.turns.splitter_training import *  # noqa: F403
