from role_slu.scoring.baselines.linear import *  # noqa: F403
