from role_slu.inference.parsing import *  # noqa: F403
