from role_slu.inference.conversation import *  # noqa: F403
