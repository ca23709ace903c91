"""`role-slu check`: describe the data and its problems before any training."""

import argparse
import json
from functools import partial
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from role_slu.cli.inputs import protect_inputs
from role_slu.cli.table_options import add_table_options, layout_options
from role_slu.errors import InputError
from role_slu.layout import KINDS, Layout
from role_slu.pages.text import printable, some_of
from role_slu.plumbing.console import note
from role_slu.plumbing.quoting import command

if TYPE_CHECKING:
    from role_slu.transcripts import Corpus

MOST_LISTED = 50
GLIMPSE = 100  # characters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="transcript files or folders")
    parser.add_argument(
        "--valid",
        action="append",
        metavar="FILE",
        help="validation data, to check against the files; repeatable",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--draft-maps", metavar="DIR", help="write a role map and a label map there, to edit"
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print the report. Problems that would stop training are then raised, as training does."""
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
        roles, labels = drafts
        options = command(["--role-map", roles, "--label-map", labels])
        note(f"Edit the `to` columns, then use {options}")
    if report["problems"]:
        raise InputError("\n".join(report["problems"]))


def _more(layout: Layout, train: "Corpus", valid: "Corpus | None") -> dict[str, Any]:
    """The parts of the report that come from outside `transcripts`."""
    asks = layout.rare_words == "auto" and bool(train.labels)
    return {
        "coder_agreement": _coder_agreement(train),
        "rare_words_stop": _rare_words_stop(train, valid) if asks else [],
    }


def _rare_words_stop(train: "Corpus", valid: "Corpus | None") -> list[str]:
    """As in training, but the words that the base model stores as hashes count as unknown.

    Looking those up would start TensorFlow.
    """
    import pandas as pd

    from role_slu.privacy.placeholders import require_small_cost, with_stand_ins
    from role_slu.saving.folder import base_vocabulary

    known = base_vocabulary()
    stand_ins = with_stand_ins(train, valid, lambda words: pd.Index(words).isin(known), "auto")
    try:
        require_small_cost(stand_ins)
    except InputError as error:
        return [str(error)]
    return []


def _coder_agreement(corpus: "Corpus") -> list[dict[str, Any]]:
    if not corpus.answers.astype(bool).any():
        return []
    from role_slu.analysis.reliability import coder_agreement

    return json.loads(coder_agreement(corpus).to_json(orient="records"))


def _show_agreement(records: list[dict[str, Any]]) -> None:
    import pandas as pd

    from role_slu.analysis.reliability import as_table

    figures = pd.DataFrame(records).map(lambda cell: float("nan") if cell is None else cell)
    table = as_table(figures, "Agreement between coders", ["agreement", "alpha", "kappa"])
    print(f"\n{table.as_text()}")


def _show(report: dict[str, Any]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    _show_rows(console, report["first_rows"])
    overview = Table.grid(padding=(0, 2))
    overview.add_column(style="bold", no_wrap=True)
    overview.add_column(overflow="fold")
    for name, value in _overview(report):
        overview.add_row(name, value)
    console.print(overview)
    for name, group in report["groups"].items():
        _show_group(console, name, group)
    if report["coder_agreement"]:
        _show_agreement(report["coder_agreement"])
    console.print()
    for message in report["notes"]:
        console.print(f"Note: {message}", soft_wrap=True)
    if report["groups"] and not report["problems"]:
        console.print("Nothing here would stop training.")


def _show_rows(console: Console, rows: list[dict[str, Any]]) -> None:
    """The first utterances as they were read, so that a misread is seen at a glance."""
    if not rows:
        return
    console.print(f"The first rows, from {rows[0]['place']}", style="bold", soft_wrap=True)
    table = Table(box=None, show_header=False)
    for _ in range(2 + len(rows[0]["labels"])):
        table.add_column(overflow="fold")
    for row in rows:
        labels = ("; ".join(cell or ()) for cell in row["labels"].values())
        table.add_row(*map(_glimpse, (row["speaker"] or "(unnamed)", row["text"], *labels)))
    console.print(table)
    console.print()


def _glimpse(cell: str) -> str:
    """The start of a cell on one line, without the control characters that a terminal obeys."""
    line = " ".join(printable(cell).split())
    return line if len(line) <= GLIMPSE else f"{line[: GLIMPSE - 3]}..."


def _overview(report: dict[str, Any]) -> list[tuple[str, str]]:
    words, length = report["words"], report["dialogue_length"]
    speakers = [f"{name or '(unnamed)'} ({count:,})" for name, count in report["speakers"].items()]
    rows = [
        ("Dialogues", f"{report['dialogues']:,}"),
        ("Utterances", f"{report['utterances']:,}"),
        (report["speakers_are"].capitalize(), f"{len(speakers):,}: {some_of(speakers, 12)}"),
        ("Unlabelled rows", f"{report['unlabelled_rows']:,}"),
        ("Rows without text", f"{report['empty_rows']:,}"),
        ("Rows a dialogue", f"median {length['median']:,}, longest {length['longest']:,}"),
        ("Words and marks", f"median {words['median']:,} a row, longest {words['longest']:,}"),
        (f"Cut to {words['limit']} words", f"{words['cut']:,}"),
    ]
    rows += [
        ("Overlap", f"{pair['dialogues']:,} dialogue(s) in both {' and '.join(pair['files'])}")
        for pair in report["overlap"][:MOST_LISTED]
    ]
    if bad := report["bad_files"]:
        rows.append(("Files left out", f"{len(bad):,}, each named below with its fault"))
    if valid := report["validation"]:
        sizes = f"{valid['utterances']:,} utterances in {valid['dialogues']:,} dialogue(s)"
        rows.append(("Validation", f"{sizes}, {valid['dialogues_in_training']:,} also in training"))
    return rows


def _show_group(console: Console, name: str, group: dict[str, Any]) -> None:
    console.print(
        f"\n{name}: {len(group['counts']):,} labels, {KINDS[group['kind']]}, on "
        f"{group['labelled_rows']:,} rows of {', '.join(group['roles'])}",
        style="bold",
        soft_wrap=True,
    )
    for role, own in group["by_role"].items():
        if own["ruled_out"] or own["kind"] != group["kind"]:
            never = f"; never {some_of(own['ruled_out'], 12)}" if own["ruled_out"] else ""
            console.print(f"For {role}: {KINDS[own['kind']]}{never}", soft_wrap=True)
    table = Table(box=None, show_header=False)
    table.add_column(overflow="fold")
    table.add_column(justify="right")
    table.add_column(justify="right")
    table.add_column()
    for label, count in list(group["counts"].items())[:MOST_LISTED]:
        share = f"{count / group['labelled_rows']:.1%}"
        table.add_row(label, f"{count:,}", share, "rare" if label in group["rare"] else "")
    console.print(table)
    if len(group["counts"]) > MOST_LISTED:
        console.print(f" ... --json lists them all; {len(group['rare']):,} are rare")
    if pairs := [f"{first!r} and {second!r}" for first, second in group["near_duplicates"]]:
        console.print(
            f"Perhaps the same (--label-map merges them): {some_of(pairs, 12)}", soft_wrap=True
        )
