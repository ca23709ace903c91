"""One dialogue's labels in order, with a line for each label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from role_slu.analysis.counts.naming import label_columns
from role_slu.analysis.counts.summary import label_names
from role_slu.analysis.counts.tally import Tally
from role_slu.pages.plot import COLOURS

GREY = "#8b949e"


@dataclass(frozen=True)
class Timeline:
    axis: str  # what `start` and `end` measure
    marks: pd.DataFrame  # `label`, `colour`, `start` and `end`, for each label of each utterance
    labels: list[str]  # by label column, and then commonest first
    speakers: dict[str, str]  # whom each colour stands for

    @classmethod
    def of(cls, tally: Tally, dialogue: int) -> "Timeline":
        """Against time if every utterance has one, and else against their numbers."""
        rows = slice(*np.searchsorted(tally.dialogue, [dialogue, dialogue + 1]))
        said = tally.utterances.iloc[rows]
        if said["start"].notna().all() and said["start"].nunique() > 1:
            axis, start = "time since the start", said["start"] - said["start"].min()
            end = start + said["time"].fillna(0)
        else:
            axis, start = "utterance", pd.Series(np.arange(len(said)) + 1.0)
            end = start + 1
        turn, label = tally.tags[rows].nonzero()
        colours, speakers = _colours(tally, said)
        marks = pd.DataFrame(label_columns(tally, label)).assign(
            colour=said["speaker"].map(colours).to_numpy()[turn],
            start=start.to_numpy()[turn],
            end=end.to_numpy()[turn],
        )
        marks["label"] = label_names(marks)
        commonest = marks.groupby("group", observed=True)["label"].value_counts()
        return cls(axis, marks, list(commonest.index.get_level_values("label")), speakers)


def _colours(tally: Tally, said: pd.DataFrame) -> tuple[pd.Series, dict[str, str]]:
    """Each speaker's colour, and the legend. A role has the same one in every dialogue."""
    words = said.groupby("speaker")["words"].sum().sort_values(ascending=False, kind="stable")
    speakers = tally.speakers.loc[words.index]
    by_role = not tally.schema.people and len(tally.roles) <= len(COLOURS)
    numbers = speakers["role"] if by_role else pd.Series(range(len(words)), words.index)
    colours = numbers.map(dict(enumerate(COLOURS))).fillna(GREY)
    legend = {}
    for colour, own in speakers.groupby(colours, sort=False):
        name = own["name"].iloc[0] if len(own) == 1 else f"{len(own):,} others"
        legend[colour] = f"{name} ({words[own.index].sum() / max(words.sum(), 1):.0%} of the words)"
    return colours, legend
