"""A codebook: each label's definition, and perhaps its role and its label column."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text, listing
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.names import find_name, name_key
from role_slu.transcripts.read.plain_table import read_grid

Codebook = tuple[dict[str, str], ...]  # each code has the keys of FIELDS
# What else a header may call each field.
FIELDS = {
    "label": ("code", "name"),
    "definition": ("description", "meaning"),
    "role": ("speaker",),
    "column": (),
}


def read_codebook(source: str | Path | pd.DataFrame | Mapping | Iterable[Mapping]) -> Codebook:
    """From a file or a DataFrame, from `{label: definition}`, or from the codes themselves."""
    name = "The codebook"
    if isinstance(source, str | Path):
        name, table = str(source), _table_in(user_path(source))
    elif isinstance(source, Mapping):
        table = pd.DataFrame(source.items(), columns=["label", "definition"])
    else:
        table = pd.DataFrame(source).rename(columns=str)
    headers = {field: find_name(table.columns, field, usual) for field, usual in FIELDS.items()}
    if missing := [field for field in ("label", "definition") if headers[field] is None]:
        raise InputError(
            f"{name} has no column {listing(missing)}. Its columns are {listing(table.columns)}. A "
            "codebook has `label` and `definition`, with `role` and `column` if wanted."
        )
    codes: dict[tuple[str, ...], dict[str, str]] = {}
    for row in table.to_dict("records"):
        code = {field: " ".join(cell_text(row.get(x, "")).split()) for field, x in headers.items()}
        if not code["label"] and code["definition"]:
            raise InputError(f"{name}: {listing([code['definition']])} has no label. Give it one.")
        key = tuple(name_key(code[field]) for field in ("label", "role", "column"))
        if code["label"] and codes.setdefault(key, code)["definition"] != code["definition"]:
            raise InputError(f"{name} defines {code['label']!r} in two ways. Keep one.")
    if not 1 <= len(codes) <= MAX_LABELS:
        raise InputError(f"{name} has {len(codes):,} codes. Give from 1 to {MAX_LABELS:,}.")
    return tuple(codes.values())


def _table_in(path: Path) -> pd.DataFrame:
    """Its header is the first row that names the definitions, since a title may come before it."""
    rows = read_grid(path)
    headers = (
        n for n, (_, x) in enumerate(rows) if find_name(x, "definition", FIELDS["definition"])
    )
    (_, header), *below = rows[next(headers, 0) :] or [("", [])]
    for place, cells in below:
        if any(cells[len(header) :]):
            raise InputError(
                f"{place} has more cells than the header. Put a definition that has a comma in "
                "quotation marks."
            )
    return pd.DataFrame(
        [dict(zip(header, cells, strict=False)) for _, cells in below], columns=header
    )


def named_definitions(codebook: Codebook) -> list[tuple[str, str]]:
    """Each defined label, with its role and column if it has any, and its definition."""
    found = []
    for code in codebook:
        whose = ", ".join(filter(None, (code["role"], code["column"])))
        found.append((f"{code['label']} ({whose})" if whose else code["label"], code["definition"]))
    return [(name, definition) for name, definition in found if definition]
