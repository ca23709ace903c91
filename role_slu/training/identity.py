"""Recognises a training run, so that only the same one is resumed."""

import hashlib
import json
from dataclasses import asdict

from role_slu.config import Config
from role_slu.transcripts import Corpus


def run_id(config: Config, *corpora: Corpus) -> str:
    """A hash of the settings and of everything in the data that training reads."""
    digest = hashlib.sha256(json.dumps(asdict(config), sort_keys=True).encode())
    for corpus in corpora:
        for column in (corpus.dialogue, corpus.speaker, corpus.text, *corpus.labels.values()):
            digest.update(json.dumps(column.tolist()).encode())
    return digest.hexdigest()[:12]
