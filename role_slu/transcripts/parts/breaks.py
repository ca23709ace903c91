"""`--dialogue-break`, and the stop that proposes it where blank rows part blocks of talk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.names import DIALOGUE_NAMES, find_name, header_key, is_id_name
from role_slu.transcripts.parsing.ids import ONE_A_FILE, starts_again
from role_slu.transcripts.parts.part import BATCH, Part, as_text
from role_slu.transcripts.parts.turns import stem

BLANK = "blank"
FEW_ROWS = 8  # in fewer, blank rows may be chance


def with_breaks(parts: Iterable[Part], layout: Layout) -> Iterator[Part]:
    """Gives ids to the dialogues of each file or sheet that has none, as the layout says.

    Raises:
        InputError: If blank rows seem to part dialogues, and the layout doesn't say.
    """
    counter_key = (header_key(layout.dialogue_break), 0)
    for _, own in groupby(parts, lambda part: part.source):
        number, above = 1, pa.array([""], pa.large_string())  # as the part before left them
        for index, part in enumerate(own):
            if _has_ids(part, layout):
                yield part
                continue
            if layout.dialogue_break == BLANK:
                starts = np.isin(part.lines, part.after_blank)
            elif layout.dialogue_break and counter_key in part.cells:
                counter = as_text(part.cells[counter_key])
                starts, above = starts_again(pa.concat_arrays([above, counter]))[1:], counter[-1:]
            else:
                _require_one_block(part, layout)
                yield part
                continue
            if not index and len(part.lines) < BATCH and not starts.any():
                yield part  # a model's option may not be meant for this file
                continue
            ids = number + np.cumsum(starts)
            number, key = ids[-1], (header_key(Layout.dialogue), 0)
            headers = {key: str(Layout.dialogue)} | part.headers
            cells = {key: None} | part.cells | {key: pa.array(ids).cast(pa.large_string())}
            yield replace(part, headers=headers, cells=cells)


def _has_ids(part: Part, layout: Layout) -> bool:
    """A reader gives a file that has none its name as the id."""
    name = find_name(part.headers.values(), layout.dialogue_columns[0], DIALOGUE_NAMES)
    first = name and part.cells[header_key(name), 0][:1].tolist()
    return layout.dialogue == FILE_COLUMN or first not in (None, [stem(Path(part.source))])


def _require_one_block(part: Part, layout: Layout) -> None:
    """Blank rows may part dialogues if the blocks between them mostly have several speakers."""
    if not part.after_blank or len(part.lines) < FEW_ROWS:
        return
    block = np.cumsum(np.isin(part.lines, part.after_blank))
    table = pd.DataFrame({key: as_text(cells).to_pandas() for key, cells in part.cells.items()})
    counts = table.groupby(block).nunique()
    speaker = (header_key(layout.speaker), 0)
    if len(counts) < 2 or (counts.get(speaker, counts.max(axis=1)) > 1).mean() < 0.75:
        return
    for key, header in part.headers.items():
        may_be_id = (counts[key] == 1).all() and table[key].nunique() > len(counts) / 2
        if may_be_id or (_counts_on(table[key]) and not is_id_name(header)):
            return
    raise InputError(
        f"{part.source}, {part.unit} {part.after_blank[0]}: blank rows or headings divide the "
        f"talk into {len(counts):,} blocks. If those are the dialogues, use --dialogue-break "
        f"{BLANK}. If not, use {ONE_A_FILE}."
    )


def _counts_on(cells: Sequence[str]) -> bool:
    return bool((np.diff(pd.to_numeric(cells, errors="coerce")) == 1).all())
