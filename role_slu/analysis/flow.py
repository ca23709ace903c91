"""Who holds the floor, and which label follows which. Both are counted, not estimated."""

import numpy as np
import pandas as pd

from role_slu.analysis.naming import beside, label_columns, named, ratio
from role_slu.analysis.tally import Tally


def talk_table(tally: Tally) -> pd.DataFrame:
    """For each speaker of each dialogue. A turn is a run of one person's rows."""
    said, dialogue = tally.utterances, tally.speakers["dialogue"].to_numpy()
    amounts = {"rows": None, "turns": said["opens_turn"], "words": said["words"]}
    table = {name: np.bincount(said["speaker"], x).astype(int) for name, x in amounts.items()}
    if said["time"].notna().any():
        timed = np.bincount(said["dialogue"], said["time"].notna())[dialogue] > 0
        time = np.bincount(said["speaker"], said["time"].fillna(0))
        table["time"] = np.where(timed, time.round(2), np.nan)
    shares = {
        f"{name}_share": ratio(x, np.bincount(dialogue, x)[dialogue]) for name, x in table.items()
    }
    return beside(tally, dialogue, {"role": tally.speakers["name"].to_numpy(), **table, **shares})


def transitions_table(tally: Tally, each_dialogue: bool) -> pd.DataFrame:
    """How often a row with one label is directly followed by a row with another.

    `share` is of the first label's rows that anything follows. A row may have several labels, so
    one label's shares may add up to more than 1.
    """
    said, width = tally.utterances, len(tally.labels) + 1
    row, label = tally.tags.nonzero()
    bare = np.flatnonzero(np.diff(tally.tags.indptr) == 0)
    row, label = np.append(row, bare), np.append(label, np.full(len(bare), width - 1))
    speaker = said["speaker"].to_numpy()[row]
    who = speaker if each_dialogue else tally.speakers["role"].to_numpy()[speaker]
    tags = pd.DataFrame({"row": row, "state": who * width + label})
    followed = np.append(np.diff(said["dialogue"]) == 0, False)
    firsts = tags[followed[row]]
    pairs = firsts.assign(row=firsts["row"] + 1).merge(tags, on="row", suffixes=("", "_next"))
    counts = pairs.groupby(["state", "state_next"]).size()
    one, other = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    names = tally.speakers["name"] if each_dialogue else tally.roles
    table = {
        "from_role": named(names, one // width),
        **label_columns(tally, one % width, "from_"),
        "to_role": named(names, other // width),
        **label_columns(tally, other % width, "to_"),
        "tagged": counts.to_numpy(),
        "share": ratio(counts.to_numpy(), np.bincount(firsts["state"])[one]),
    }
    if each_dialogue:
        return beside(tally, tally.speakers["dialogue"].to_numpy()[one // width], table)
    return pd.DataFrame(table).sort_values(
        "tagged", ascending=False, kind="stable", ignore_index=True
    )
