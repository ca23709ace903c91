from role_slu.cli.loading import *  # noqa: F403
