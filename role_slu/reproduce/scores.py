from role_slu.reproduce.runs import *  # noqa: F403
