"""Exports three models, each with what `predict` and `evaluate` make of a test table."""

import json
import sys
from pathlib import Path

from role_slu import Config, Tagger
from role_slu.sample import sample_transcripts

MODELS = {"default": {}, "both": {"history": "both"}, "paper": {"preset": "nl-role-guided"}}

train, test = sample_transcripts(60), sample_transcripts(20, seed=1)
for name, settings in MODELS.items():
    config = Config(embeddings="none", epochs=4, cross_validate=False, **settings)
    tagger = Tagger(config).fit(train, quiet=True)
    base = tagger.export(Path(sys.argv[1], name)).parent
    expected = {
        "rows": tagger.predict(test).to_dict("records"),
        "scores": tagger.evaluate(test).to_dict(),
    }
    (base / "expected.json").write_text(json.dumps(expected))
