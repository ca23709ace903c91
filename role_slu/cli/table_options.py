from role_slu.cli.options import *  # noqa: F403
