from role_slu.analysis.reliability import *  # noqa: F403
