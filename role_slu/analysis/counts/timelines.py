"""One dialogue's labels in order, with a line for each label and a lane in it for each speaker."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from role_slu.analysis.counts.naming import label_columns
from role_slu.analysis.counts.summary import label_names
from role_slu.analysis.counts.tally import Tally
from role_slu.pages.plot import COLOURS
from role_slu.pages.text import isolated

GREY = "#8b949e"
SPEECH = (0.3, 10)  # words a second; times that give such a pace can be in no other usual unit
MOST_SECONDS = 300  # on an axis; a longer one is in minutes


@dataclass(frozen=True)
class Timeline:
    axis: str  # what `start` and `end` measure
    marks: pd.DataFrame  # `label`, `colour`, `start` and `end`, for each label of each utterance
    labels: list[str]  # by label column, and then commonest first
    speakers: dict[str, str]  # whom each colour stands for, in the order of their lanes

    @classmethod
    def of(cls, tally: Tally, dialogue: int, colours: np.ndarray | None = None) -> "Timeline":
        """Pass `speaker_colours(tally)` as `colours` to work them out once for many dialogues."""
        rows = slice(*np.searchsorted(tally.dialogue, [dialogue, dialogue + 1]))
        said = tally.utterances.iloc[rows]
        colours = speaker_colours(tally) if colours is None else colours
        axis, start, end = _times(tally, said)
        turn, label = tally.tags[rows].nonzero()
        fine = ~tally.is_parent[label]
        turn, label = turn[fine], label[fine]
        marks = pd.DataFrame(label_columns(tally, label)).assign(
            colour=colours[said["speaker"]][turn], start=start[turn], end=end[turn]
        )
        marks["label"] = label_names(marks)
        commonest = marks.groupby("group", observed=True)["label"].value_counts()
        labels = list(commonest.index.get_level_values("label"))
        return cls(axis, marks, labels, _legend(tally, said, colours))


def speaker_colours(tally: Tally) -> np.ndarray:
    """A colour for each row of `tally.speakers`. A name has the same one in every dialogue.

    People may outnumber the colours. Those who say most choose first, and take the least used one
    that nobody they talk with has. If there is none, they are grey.
    """
    speakers, said = tally.speakers, tally.utterances
    if not tally.schema.people and len(tally.roles) <= len(COLOURS):
        return np.array(COLOURS, object)[speakers["role"]]
    words = pd.Series(np.bincount(said["speaker"], said["words"], len(speakers)))
    ranked = words.groupby(speakers["name"]).sum().sort_values(ascending=False, kind="stable")
    rows_of, dialogue = speakers.groupby("name").indices, speakers["dialogue"].to_numpy()
    taken = np.zeros((len(tally.dialogues), len(COLOURS)), bool)
    uses, colours = np.zeros(len(COLOURS)), np.full(len(speakers), GREY, object)
    for rows in map(rows_of.get, ranked.index):
        if len(free := np.flatnonzero(~taken[dialogue[rows]].any(axis=0))):
            number = free[uses[free].argmin()]
            taken[dialogue[rows], number], colours[rows] = True, COLOURS[number]
            uses[number] += 1
    return colours


def _times(tally: Tally, said: pd.DataFrame) -> tuple[str, np.ndarray, np.ndarray]:
    """The axis, and each utterance's start and end: in time if all have one, or else by number."""
    start, length = said["start"].to_numpy(), said["time"].fillna(0).to_numpy()
    if np.isnan(start).any() or not np.ptp(start):
        return "utterance", np.arange(len(said)) + 1.0, np.arange(len(said)) + 2.0
    start = start - start.min()
    timed = tally.utterances[tally.utterances["time"] > 0]
    pace = (timed["words"] / timed["time"]).median()
    if not (tally.clock_times or SPEECH[0] <= pace <= SPEECH[1]):
        return "time, in the table's unit", start, start + length
    unit, seconds = ("minutes", 60) if start.max() > MOST_SECONDS else ("seconds", 1)
    return f"time, in {unit}", start / seconds, (start + length) / seconds


def _legend(tally: Tally, said: pd.DataFrame, colours: np.ndarray) -> dict[str, str]:
    words, legend = said.groupby("speaker")["words"].sum(), {}
    for colour in (*COLOURS, GREY):
        if len(own := words[colours[words.index] == colour]):
            name = isolated(tally.speakers["name"][own.index[0]])
            name = name if len(own) == 1 else f"{len(own):,} others"
            legend[colour] = f"{name} ({own.sum() / max(words.sum(), 1):.0%} of the words)"
    return legend
