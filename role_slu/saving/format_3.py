from role_slu.saving.old_formats import *  # noqa: F403
