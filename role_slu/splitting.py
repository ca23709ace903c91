"""`split`, which gives a table a row for each unit. Only with a model does it start TensorFlow."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from role_slu.inference.parsing import parse_stream
from role_slu.layout import Layout, Options, merged
from role_slu.transcripts import Chunk
from role_slu.transcripts.origin import options_of
from role_slu.transcripts.parsing.columns import find_column
from role_slu.turns.cutting import by_sentences
from role_slu.turns.unit_rows import in_units

if TYPE_CHECKING:
    from role_slu.tagger import Tagger


def split(frame: pd.DataFrame, model: "Tagger | str | Path | None" = None) -> pd.DataFrame:
    """Cuts whole turns into units, such as a coder gives one label each.

    Args:
        frame: The transcripts, from `read_transcripts`. A row that has labels stays whole.
        model: A model or its folder, whose units to cut. Without one, the units are sentences.

    Returns:
        An ordinary table with a row for each unit, which has the other cells of the row where it
        starts. `source_row` counts the table's rows from 1, and `role_slu_piece` the units of each.

    Raises:
        InputError: If the table or the model can't be read.
    """
    if isinstance(model, str | Path):
        from role_slu import Tagger

        model = Tagger.load(model)
    (units,) = split_chunks([frame], model, {})
    units.index = pd.RangeIndex(len(units))
    return units


def split_chunks(
    chunks: Iterable[Chunk | pd.DataFrame], model: "Tagger | None", given: Options
) -> Iterator[pd.DataFrame]:
    """`split`, for chunks of whole dialogues. The `given` table options win over all others."""

    def layout_for(frame: pd.DataFrame) -> Layout:
        if model:
            return model.config.adjusted(options_of(frame), **given)
        return merged(Layout(), options_of(frame), given)

    parsed = parse_stream(chunks, layout_for, find_uncoded=True)
    for chunk in in_units(parsed, model.units if model else by_sentences, keep_coded=True):
        units, corpus, layout = chunk.frame, chunk.corpus, chunk.layout
        if layout.speakers == "alternate":  # the units of a turn don't alternate
            position = find_column(units, layout.speaker)
            name = layout.speaker if position is None else units.columns[position]
            units[name] = corpus.per_row(corpus.name, "")
        yield units
