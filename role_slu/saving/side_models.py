from role_slu.saving.contents import *  # noqa: F403
