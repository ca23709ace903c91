"""Makes format_N.tar.xz: a tiny model saved by a release, with the answers that it gave.

Run it with a checkout of that release, never with later code. Format 2 is release 0.2.0 (commit
dc71b40), and format 3 is release 0.3.0 (commit ce3b005):

    PYTHONPATH=OLD:OLD/tests/pretrained python tests/saving/make_later_format.py N
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from make_format_1 import SMALL, anonymous, answers, raw_call, table

from role_slu import Config, Tagger

SETTINGS = SMALL | {"word_size": 8, "ngram_buckets": 1024, "role_map": {"Marisol": "guide"}}
PRIVATE = " Zebulon 4417"  # which release 0.2.0 stored as hashes
TURN_OPTIONS = {"split": True, "guess_roles": True}


def make(folder: Path, version: int) -> None:
    train, test = table("default", 60, seed=0), table("default", 8, seed=1)
    train.loc[train.dialogue_id == train.dialogue_id[0], "text"] += PRIVATE
    test.loc[3:5, "text"] += PRIVATE
    Tagger(Config(**SETTINGS)).fit(train, quiet=True).save(folder / "model")
    assert json.loads((folder / "model/role_slu.json").read_text())["format_version"] == version
    turn = (test.speaker != test.speaker.shift()) | (test.dialogue_id != test.dialogue_id.shift())
    turns = test.groupby(turn.cumsum()).agg(
        {"dialogue_id": "first", "speaker": "first", "text": " ".join}
    )
    for name, frame in {"train": train, "test": test, "turns": turns}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    tagger = Tagger.load(folder / "model")
    tagger.export(folder / "export")
    record = answers(tagger, test) | {
        "keras": raw_call(tagger, test),
        "turns": tagger.predict(turns, **TURN_OPTIONS).to_dict("list"),
        "seen": tagger.evaluate(train).to_dict()["dialogues_seen_in_training"],
    }
    (folder / "answers.json").write_text(json.dumps(record))


if __name__ == "__main__":
    version = int(sys.argv[1])
    target = Path(__file__).resolve().with_name(f"format_{version}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch), version)
        with tarfile.open(target, "w:xz", preset=9) as archive:
            archive.add(scratch, f"format_{version}", filter=anonymous)
