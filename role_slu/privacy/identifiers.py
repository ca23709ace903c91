from role_slu.privacy.rarity import *  # noqa: F403
