from role_slu.model.network import *  # noqa: F403
