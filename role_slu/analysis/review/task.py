from role_slu.analysis.review.workbook import *  # noqa: F403
