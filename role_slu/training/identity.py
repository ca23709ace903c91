"""Recognises a training run, so that only the same one is resumed."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np

from role_slu.config import Config
from role_slu.transcripts import Corpus


def run_id(config: Config, *corpora: Corpus, weights: Iterable[np.ndarray] = ()) -> str:
    """A hash of the settings, all that training reads of the data, and its first `weights`."""
    digest = hashlib.sha256(json.dumps(asdict(config), sort_keys=True).encode())
    for corpus in corpora:
        for column in (corpus.dialogue, corpus.speaker, corpus.text, *corpus.labels.values()):
            digest.update(json.dumps(column.tolist()).encode())
    for weight in weights:
        digest.update(weight.tobytes())
    return digest.hexdigest()[:12]
