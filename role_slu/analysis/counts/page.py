"""An analysis as one self-contained page, or as a cell's output in Jupyter."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.naming import label_columns
from role_slu.analysis.counts.plots import plot_rates, plot_transitions
from role_slu.analysis.counts.timelines import COLOURS, OTHER, Timelines
from role_slu.pages import html

MOST_DIALOGUES, NOTEBOOK_DIALOGUES, BATCH = 5_000, 6, 100
MOST_SPEAKERS, MOST_ROLES, MOST_LABELS = 8, 8, 4


def write_page(analysis: Findings, path: str | Path) -> Path:
    return html.write_page(path, "What happened in the dialogues", as_html(analysis, True))


def as_html(analysis: Findings, whole_page: bool) -> str:
    tally, totals, comparison = analysis.tally, analysis.totals, analysis.comparison
    timelines = Timelines.of(tally)
    coloured = pd.DataFrame(label_columns(tally, timelines.coloured))
    roles = list(totals["role"].unique())
    return html.render(
        "analysis/counts/findings.html.jinja",
        headline=summary.headline(analysis),
        method=summary.METHOD,
        notes=summary.notes(analysis),
        rates=_rates(totals[totals["role"].isin(roles[1:] or roles)], None),
        totals=[summary.totals(totals, role) for role in (roles if len(roles) > 2 else roles[:1])],
        by=None if comparison is None else comparison.columns[0],
        compared=[] if comparison is None else _rates(comparison, comparison.columns[0]),
        differences=summary.differences(analysis),
        ratios=summary.ratios(analysis),
        odds_ratios=summary.transitions(analysis),
        codebook=analysis.manifest.config.codebook,
        talk=summary.talk(analysis),
        transitions=plot_transitions(analysis.transitions).data_url(),
        agreement=summary.agreement(analysis, by_label=True),
        legend=[*zip(summary.label_names(coloured), COLOURS, strict=False), ("other", OTHER)],
        dialogues=_dialogues(
            analysis, timelines, MOST_DIALOGUES if whole_page else NOTEBOOK_DIALOGUES
        ),
        dialogue_count=len(tally.dialogues),
        batch=BATCH,
    )


def _rates(table: pd.DataFrame, by: str | None) -> list[tuple[str, str]]:
    roles = list(table.groupby("role", sort=False))[:MOST_ROLES]
    return [(str(role), plot_rates(rows, by).data_url()) for role, rows in roles]


def _dialogues(analysis: Findings, timelines: Timelines, most: int) -> list[dict[str, Any]]:
    tally, by = analysis.tally, analysis.tally.grouping
    speakers = tally.speakers[tally.speakers["dialogue"] < most]
    talk = analysis.talk.iloc[: len(speakers)]
    words, shares = talk["words"].to_numpy(), talk["words_share"].fillna(0).to_numpy()
    names, labels = speakers["name"].to_numpy(), _commonest(analysis, len(speakers))
    dialogues = []
    for number, (name, own) in enumerate(
        zip(
            summary.dialogue_names(tally),
            speakers.groupby("dialogue").indices.values(),
            strict=False,
        )
    ):
        shown = np.sort(own[np.argsort(-words[own], kind="stable")[:MOST_SPEAKERS]])
        dialogues.append(
            {
                "name": name,
                "value": None if by is None else by.iloc[number],
                "rows": timelines.starts[number + 1] - timelines.starts[number],
                "image": timelines.image(number, shown),
                "speakers": [(names[x], f"{shares[x]:.0%}", labels[x]) for x in shown],
                "others": len(own) - len(shown),
            }
        )
    return dialogues


def _commonest(analysis: Findings, speakers: int) -> list[str]:
    """For each of the first speakers, a line of their commonest labels."""
    tally = analysis.tally
    firsts = np.unique(tally.utterances["speaker"], return_index=True)[1][:speakers]
    sizes = tally.uses[firsts][:, tally.group_of].sum(axis=1)
    counts = next(analysis.counts_in_pieces(speakers)).assign(
        _who=np.repeat(range(speakers), sizes)
    )
    counts = counts[counts["estimate"] >= 0.5].sort_values(
        "estimate", ascending=False, kind="stable"
    )
    top = counts.groupby("_who").head(MOST_LABELS)
    lines: list[list[str]] = [[] for _ in range(speakers)]
    for name, who, count in zip(
        summary.label_names(top), top["_who"], top["estimate"], strict=True
    ):
        lines[who].append(f"{name} {count:.0f}")
    return [", ".join(line) for line in lines]
