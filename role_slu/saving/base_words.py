from role_slu.saving.folder import *  # noqa: F403
