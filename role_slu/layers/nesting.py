from role_slu.layers.own_layers import *  # noqa: F403
