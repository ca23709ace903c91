from role_slu.analysis.model_agreement import *  # noqa: F403
