"""`check`, which describes transcripts and their problems before any training."""

import json
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from role_slu import transcripts
from role_slu.cli.inputs import protect_inputs
from role_slu.cli.options import FILES, TABLE, command_with, layout_options, option
from role_slu.errors import InputError
from role_slu.layout import KINDS, Layout
from role_slu.pages.text import printable, some_of
from role_slu.plumbing.console import note, plural
from role_slu.plumbing.quoting import command
from role_slu.saving.folder import base_vocabulary

MOST_LINES = 50  # in a list of labels, or of overlapping files
MOST_NAMES = 12  # in a sentence
CELL_WIDTH = 100  # characters


@command_with(
    FILES,
    option("--valid FILE", "Also check this validation file. It can be repeated.", action="append"),
    option("--json", "Print the whole report as JSON."),
    option("--draft-maps DIR", "Write drafts of a role map and a label map to this folder."),
    groups=TABLE,
)
def check(args: Namespace) -> None:
    """Describe transcripts and their problems, before any training.

    It shows the first rows as they were read, the speakers, and each label's count. If anything
    would stop training, it then says why, and exits with status 2.

    Example:
      role-slu check calls.csv --speaker who --labels act
    """
    from role_slu.transcripts.describing import describe_files, draft_paths

    layout = Layout(**layout_options(args))
    drafts = draft_paths(args.draft_maps) if args.draft_maps else None
    protect_inputs(args, *drafts or ())
    report = describe_files(args.files, args.valid, layout, drafts, partial(_more, layout))
    report["problems"] += report.pop("rare_words_stop")
    if args.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)
    if drafts:
        options = command(["--role-map", drafts[0], "--label-map", drafts[1]])
        note(f"Correct the `to` column of each draft. Then give both to a command with {options}")
    if report["problems"]:
        raise InputError("\n".join(report["problems"]))


def _more(
    layout: Layout, train: "transcripts.Corpus", valid: "transcripts.Corpus | None"
) -> dict[str, Any]:
    """Returns the parts of the report that need more of the package than `transcripts`."""
    import pandas as pd

    from role_slu.privacy.placeholders import require_small_cost, with_placeholders

    found: dict[str, Any] = {"coder_agreement": [], "rare_words_stop": []}
    if train.answers.astype(bool).any():
        from role_slu.analysis.reliability import coder_agreement

        found["coder_agreement"] = json.loads(coder_agreement(train).to_json(orient="records"))
    if layout.rare_words == "auto" and train.labels:
        # This is training's check, except that the words which the base model stores as hashes
        # count as unknown. Looking those up would start TensorFlow.
        known = base_vocabulary()
        replaced = with_placeholders(
            train, valid, lambda words: pd.Index(words).isin(known), "auto"
        )
        try:
            require_small_cost(replaced)
        except InputError as error:
            found["rare_words_stop"] = [str(error)]
    return found


def _print(content: str | Table, style: str | None = None) -> None:
    """Prints a table or a line. Users' text in it is never taken for rich's markup."""
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(content, style=style, soft_wrap=isinstance(content, str))


def _print_table(rows: Iterable[Sequence[str]], *columns: Column) -> None:
    table = Table(*columns, box=None, show_header=False)
    for row in rows:
        table.add_row(*row)
    _print(table)


def _show(report: dict[str, Any]) -> None:
    if report["first_rows"]:  # as they were read, so that a misreading is seen at a glance
        _print(f"The first rows, from {report['first_rows'][0]['place']}", "bold")
        rows = list(map(_cells_to_show, report["first_rows"]))
        _print_table(rows, *(Column(overflow="fold") for _ in rows[0]))
        print()
    _print_table(_overview(report), Column(style="bold", no_wrap=True), Column(overflow="fold"))
    for name, group in report["groups"].items():
        _show_group(name, group)
    if report["coder_agreement"]:
        _show_agreement(report["coder_agreement"])
    print()
    for message in report["notes"]:
        _print(f"Note: {message}")
    if report["groups"] and not report["problems"]:
        _print("Nothing here would stop training.")


def _cells_to_show(row: dict[str, Any]) -> list[str]:
    """Returns the start of each cell on one line, without characters that a terminal would obey."""
    labels = ("; ".join(cell or ()) for cell in row["labels"].values())
    cells = (row["speaker"] or "(unnamed)", row["text"], *labels)
    lines = (" ".join(printable(cell).split()) for cell in cells)
    return [x if len(x) <= CELL_WIDTH else f"{x[: CELL_WIDTH - 3]}..." for x in lines]


def _overview(report: dict[str, Any]) -> Iterable[tuple[str, str]]:
    words, length = report["words"], report["dialogue_length"]
    names = [f"{name or '(unnamed)'} ({count:,})" for name, count in report["speakers"].items()]
    yield "Dialogues", f"{report['dialogues']:,}"
    yield "Utterances", f"{report['utterances']:,}"
    yield report["speakers_are"].capitalize(), f"{len(names):,}: {some_of(names, MOST_NAMES)}"
    yield "Unlabelled rows", f"{report['unlabelled_rows']:,}"
    yield "Rows without text", f"{report['empty_rows']:,}"
    yield "Rows per dialogue", f"median {length['median']:,}, longest {length['longest']:,}"
    yield "Words per row", f"median {words['median']:,}, longest {words['longest']:,}"
    yield f"Rows over {words['limit']} words", f"{words['cut']:,}"
    for pair in report["overlap"][:MOST_LINES]:
        files = " and ".join(pair["files"])
        yield "Overlap", f"{plural(pair['dialogues'], 'dialogue')} in both {files}"
    if bad := report["bad_files"]:
        yield "Files left out", f"{len(bad):,}, each named below with its problem"
    if valid := report["validation"]:
        size = plural(valid["utterances"], "utterance"), plural(valid["dialogues"], "dialogue")
        shared = valid["dialogues_in_training"]
        yield "Validation", f"{' in '.join(size)}, {shared:,} also in training"


def _show_group(name: str, group: dict[str, Any]) -> None:
    counts, labelled = group["counts"], group["labelled_rows"]
    where = f"{plural(labelled, 'row')} of {', '.join(group['roles'])}"
    _print(f"\n{name}: {plural(len(counts), 'label')}, {KINDS[group['kind']]}, on {where}", "bold")
    for role, own in group["by_role"].items():
        if own["ruled_out"] or own["kind"] != group["kind"]:
            never = f"; never {some_of(own['ruled_out'], MOST_NAMES)}" if own["ruled_out"] else ""
            _print(f"For {role}: {KINDS[own['kind']]}{never}")
    rows = [
        (label, f"{count:,}", f"{count / labelled:.1%}", "rare" if label in group["rare"] else "")
        for label, count in list(counts.items())[:MOST_LINES]
    ]
    _print_table(rows, Column(overflow="fold"), Column(justify="right"), Column(justify="right"))
    if len(counts) > MOST_LINES:
        _print(
            f" ... --json lists every label, including {plural(len(group['rare']), 'rare one')}."
        )
    if pairs := [f"{first!r} and {second!r}" for first, second in group["near_duplicates"]]:
        _print(f"Spelled alike (--label-map can merge them): {some_of(pairs, MOST_NAMES)}")


def _show_agreement(records: list[dict[str, Any]]) -> None:
    import pandas as pd

    from role_slu.analysis.reliability import as_table

    figures = pd.DataFrame(records).map(lambda cell: float("nan") if cell is None else cell)
    table = as_table(figures, "Agreement between annotators", ["agreement", "alpha", "kappa"])
    print(f"\n{table.as_text()}")
