"""Sheets of one workbook that hold the same talk, such as one for each coding scheme."""

from dataclasses import replace

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parts.accounting import Notes, is_copy, runs_of
from role_slu.transcripts.parts.part import Part, as_text


def joined_sheets(parts: list[Part], layout: Layout, notes: Notes) -> list[Part]:
    """The parts, where those with the same texts are one that has the columns of all."""
    kept: dict[object, Part] = {}
    for number, part in enumerate(part.keyed(layout) for part in parts):
        cells = part.cells.get((header_key(layout.text_column), 0))
        texts = () if cells is None else tuple(cells.tolist())
        words = runs_of(texts)
        first = kept.setdefault(texts if is_copy(words, words) else number, part)
        if first is part:
            continue
        for column in first.cells.keys() & part.cells.keys():
            if as_text(first.cells[column]) != as_text(part.cells[column]):
                raise InputError(
                    f"{part.source} has the words of {first.source}, but other cells in "
                    f"{part.headers[column]!r}. If each sheet is a coder's, use --coder "
                    f"{FILE_COLUMN}. If each is a dialogue, use --allow-repeats."
                )
        notes.add(part.source, "has an earlier sheet's talk, which is read once.", harmless=True)
        kept[texts] = replace(
            first, headers=first.headers | part.headers, cells=first.cells | part.cells
        )
    return list(kept.values())
