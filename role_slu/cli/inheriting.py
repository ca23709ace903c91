from role_slu.cli.training import *  # noqa: F403
