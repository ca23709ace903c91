from role_slu.privacy.placeholders import *  # noqa: F403
