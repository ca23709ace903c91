"""One model of each kind, with noisy weights. Each is made once, and no test may change it."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tiny_bert import tiny_bert
from tiny_models import GROUPS, shaken, untrained

from role_slu.config import MODEL_CHOICES
from role_slu.presets import PRESETS

MODES = MODEL_CHOICES["history"]
NAMES = (*MODES, *PRESETS, "bert")


@cache
def model(name):
    if name == "bert":
        with TemporaryDirectory() as folder:
            return shaken(untrained(labels=GROUPS, encoder=str(tiny_bert(Path(folder)))))
    setting = "history" if name in MODES else "preset"
    return shaken(untrained(labels=GROUPS, **{setting: name}))
