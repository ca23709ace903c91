"""Makes format_1.tar.xz: tiny models saved by release 0.1.0, with the answers that it gave.

Run it with a checkout of that release (commit 068e549), never with later code:

    PYTHONPATH=OLD:OLD/tests/pretrained python tests/saving/make_format_1.py
"""

import json
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf
from tiny_bert import tiny_bert

from role_slu import Config, Tagger
from role_slu.sample import sample_transcripts

SMALL = {
    "embeddings": "none",
    "word_size": 12,
    "filters": 12,
    "window": 4,
    "history_size": 2,
    "history_units": 8,
    "hidden_size": 24,
    "epochs": 8,
    "batch_size": 32,
    "learning_rate": 0.01,
    "dropout": 0.1,
}
MODELS = {
    "default": SMALL | {"history_features": 8, "role_map": {"Marisol": "guide"}},
    "people": SMALL | {"history_features": 8, "history": "both", "labels": ["labels", "length"]},
    "preset": SMALL | {"preset": "nl-role-guided", "attention": "both", "epochs": 20},
    "transformer": SMALL | {"history_features": 8, "encoder": "bert"},
}
EXPORTED = ("default", "people")
# Later formats read these differently. A format-1 model must not.
ODD_TEXT = ["cafe\u0301 or caf\xe9?", "\uff4f\uff4b\uff41\uff59", "OKAY!", "asdfgh", "不对 👎"]


def table(name: str, dialogues: int, seed: int) -> pd.DataFrame:
    frame = sample_transcripts(dialogues, seed)
    if name == "default":
        frame.loc[(frame.speaker == "guide") & (frame.index < 10), "speaker"] = "Marisol"
    if name == "people":
        frame["length"] = np.where(frame.text.str.len() < 12, "short", "long")
        person = 2 * frame.dialogue_id.factorize()[0] + (frame.speaker == "guide")
        frame["speaker"] = [f"person {number}" for number in person]
    return frame


def raw_call(tagger: Tagger, test: pd.DataFrame) -> dict:
    """The Keras model's own inputs and outputs, for one dialogue."""
    rows, model = test[test.dialogue_id == test.dialogue_id.iloc[0]], tagger.model
    count, width = len(rows), model.output["scores"].shape[-1]
    offered = {
        "text": rows.text.tolist(),
        "speaker": rows.speaker.factorize()[0].tolist(),
        "turn": list(range(count)),
        "rows": list(range(count)),
        "labels": np.eye(count, width).tolist(),
    }
    inputs = {name: offered[name] for name in model.input}
    outputs = model({name: tf.constant(inputs[name], x.dtype) for name, x in model.input.items()})
    return {"inputs": inputs, "outputs": {name: x.numpy().tolist() for name, x in outputs.items()}}


def answers(tagger: Tagger, test: pd.DataFrame) -> dict:
    call, groups = tagger.conversation(), list(tagger.config.labels)
    rows = test.head(12).to_dict("records")
    replies = [call.hear(x["speaker"], x["text"], {g: x[g] for g in groups}) for x in rows]
    return {
        "predictions": tagger.predict(test, scores=True).to_dict("list"),
        "replies": [asdict(reply) for reply in replies],
        "evaluation": tagger.evaluate(test).to_dict(),
    }


def make(name: str, settings: dict, folder: Path) -> None:
    train, test = table(name, 60, seed=0), table(name, 8, seed=1)
    test.loc[3 : 2 + len(ODD_TEXT), "text"] = ODD_TEXT
    Tagger(Config(**settings)).fit(train, quiet=True).save(folder / "model")
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    tagger = Tagger.load(folder / "model")
    assert json.loads((folder / "model/role_slu.json").read_text())["format_version"] == 1
    if name in EXPORTED:
        tagger.export(folder / "export")
    record = answers(tagger, test) | {"keras": raw_call(tagger, test)}
    (folder / "answers.json").write_text(json.dumps(record))


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name("format_1.tar.xz")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        tiny_bert(Path("bert"))
        with tarfile.open(target, "w:xz", preset=9) as archive:
            for name, settings in MODELS.items():
                make(name, settings, Path(name))
                archive.add(name, filter=anonymous)
