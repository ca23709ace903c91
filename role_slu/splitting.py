"""`split`, which gives a table a row for each unit. It imports TensorFlow only for a model."""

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
    """Cuts whole turns into units, which are the parts that get one label each.

    Args:
        frame: The transcripts, from `read_transcripts`. A row that has labels stays whole.
        model: A model or its folder. Turns are then cut as its training rows were. Without a model,
            they are cut into sentences.

    Returns:
        A table with a row for each unit, whose other cells are those of the row where it starts.
        The column `source_row` numbers the original rows from 1, and `role_slu_piece` numbers the
        units within each.

    Raises:
        InputError: If the table or the model can't be read.

    Examples:
        >>> import pandas as pd
        >>> turns = pd.DataFrame({"speaker": ["guide"], "text": ["Hello. Can I help?"]})
        >>> split(turns)["text"].tolist()
        ['Hello.', 'Can I help?']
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
    """Applies `split` to chunks of whole dialogues. The `given` table options override others."""

    def layout_for(frame: pd.DataFrame) -> Layout:
        if model:
            return model.config.adjusted(options_of(frame), **given)
        return merged(Layout(), options_of(frame), given)

    parsed = parse_stream(chunks, layout_for, find_unlabelled=True)
    for chunk in in_units(parsed, model.units if model else by_sentences, keep_labelled=True):
        units = chunk.frame
        if (
            chunk.layout.speakers == "alternate"
        ):  # units don't alternate, so they need their speakers
            position = find_column(units, chunk.layout.speaker)
            name = chunk.layout.speaker if position is None else units.columns[position]
            units[name] = chunk.corpus.per_row(chunk.corpus.name, "")
        yield units
