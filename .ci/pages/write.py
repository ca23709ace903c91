"""Writes both pages for a table with long and Chinese names, many labels and many groups."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from role_slu import Config, Tagger
from role_slu.sample import sample_transcripts

ROLES = ["The registered museum guide who leads the tour", "参加导览的外国游客和他们的家属"]
GROUPS = [f"Intervention group of the second study wave {x}" for x in "ABCDEFGHIJ"]
GROUPS.insert(0, "北京对照组")
KINDS = ["a_very_long_name_without_any_space_at_all", "带有补充说明的开放式提问和反馈", "short"]


def table(dialogues: int, seed: int) -> pd.DataFrame:
    frame = sample_transcripts(dialogues, seed)
    number = frame["dialogue_id"].factorize()[0]
    kind = (frame["text"].str.len() % len(KINDS)).map(dict(enumerate(KINDS)))
    start = np.arange(len(frame)) * 97.5
    return frame.assign(
        dialogue_id=f"recordings of wave {seed}, 第二批录音, number " + frame["dialogue_id"],
        speaker=np.array(ROLES)[frame["speaker"].factorize(sort=True)[0]],
        labels=kind + " " + frame["labels"].str.split(";").str[0],
        length=np.where(frame["text"].str.len() < 12, "other", "long"),
        group=np.array(GROUPS)[number % len(GROUPS)],
        start=start,
        end=start + 60,
    )


folder, new = Path(sys.argv[1]), table(66, 1)
config = Config(labels=["labels", "length"], epochs=2, cross_validate=False)
tagger = Tagger(config).fit(table(60, 0), quiet=True)
tagger.evaluate(new).report(folder / "evaluate.html")
tagger.analyse(new, by="group", ratio="other/long").report(folder / "analyse.html")
