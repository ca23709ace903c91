"""A paragraph for a paper's methods section, and the works that it cites."""

from importlib.metadata import version

import numpy as np
import pandas as pd

from role_slu.analysis.counts.sample import Draw, Sample
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.model_agreement import ALL
from role_slu.analysis.review.random_sample import RUN_LENGTH
from role_slu.pages.text import isolated, percent
from role_slu.saving.manifest import Manifest

WORKS = {
    "Angelopoulos et al., 2023": "Angelopoulos, A. N., Duchi, J. C., & Zrnic, T. (2023). PPI++: "
    "Efficient prediction-powered inference. arXiv:2311.01453.",
    "Chi et al., 2017": "Chi, T.-C., Chen, P.-C., Su, S.-Y., & Chen, Y.-N. (2017). Speaker role "
    "contextual modeling for language understanding and dialogue policy learning. Proceedings of "
    "the Eighth International Joint Conference on Natural Language Processing, 2, 163-168.",
    "Cohen, 1960": "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational "
    "and Psychological Measurement, 20(1), 37-46.",
    "Fay & Herriot, 1979": "Fay, R. E., & Herriot, R. A. (1979). Estimates of income for small "
    "places: An application of James-Stein procedures to census data. Journal of the American "
    "Statistical Association, 74(366), 269-277.",
}


def methods(
    sample: Sample,
    manifest: Manifest,
    totals: pd.DataFrame,
    agreement: pd.DataFrame,
    comparison: pd.DataFrame | None,
    ratios: pd.DataFrame | None,
) -> str:
    """The paragraph, a blank line, and then a line for each work that it cites."""
    tally, has_sample = sample.tally, bool(totals["worth"].notna().any())
    sentences = _data(tally)
    if not (tally.uses & ~tally.coded).any():
        sentences.append("No row was left to code, so the counts are the coders' own.")
    else:
        sentences += [*_model(manifest), *_draws(sample), _agreement(agreement, tally, manifest)]
        sentences.append(_estimator(has_sample, bool(totals["low"].notna().any())))
    if ratios is not None and (ratios["low"] < ratios["high"]).any():
        sentences.append("Intervals of ratios use the delta method on their logarithms.")
    if comparison is not None and tally.grouping is not None:
        sentences += _comparison(tally.grouping, comparison, has_sample)
    paragraph = " ".join(sentences)
    return "\n".join([paragraph, "", *(work for key, work in WORKS.items() if key in paragraph)])


def _data(tally: Tally) -> list[str]:
    sentences = [
        f"We analysed {_many(len(tally.dialogue), 'row')} of talk in "
        f"{_many(len(tally.dialogues), 'dialogue')} with role-slu {version('role-slu')}, using "
        f"{_many(np.count_nonzero(~tally.is_parent), 'code')}."
    ]
    # A label without a parent stands for itself in the broad tier, and is no broader code.
    grouped = (tally.parent >= 0) & (tally.labels[tally.parent] != tally.labels)
    if grouped.any():
        parents = _many(len(set(tally.parent[grouped])), "broader code")
        sentences.append(f"We grouped {grouped.sum():,} of the codes under {parents}.")
    if without_codes := np.count_nonzero(~tally.uses.any(axis=1)):
        sentences.append(f"We left out {_many(without_codes, 'row')} of roles that have no codes.")
    return [*sentences, f"Coders labelled {_many(tally.coded.any(axis=1).sum(), 'row')}."]


def _model(manifest: Manifest) -> list[str]:
    training = manifest.training
    sentences = [
        "The others were labelled by role-slu's neural model, which is based on the speaker-role "
        "model (Chi et al., 2017)."
    ]
    if "labelled" in training:
        # `labelled` adds the rows of the models that it started from, which may be the same ones.
        coded = training.get("coded", training["labelled"])
        trained = f"It was trained on {_many(coded, 'coded row')}"
        if "version" in training:
            trained += f" with version {training['version']}"
        if training["labelled"] > coded:
            trained += ", starting from an earlier model"
        sentences.append(f"{trained}.")
    if features := [f"“{isolated(feature.name)}”" for feature in manifest.schema.features]:
        sentences.append(f"Beside the text, it read {', '.join(features)}.")
    return sentences


def _draws(sample: Sample) -> list[str]:
    def size(draws: list[Draw]) -> tuple[str, str]:
        utterances = np.unique(np.concatenate([draw.rows.index for draw in draws]))
        rows = sample.tally.coded[utterances].any(axis=1).sum()
        return _many(rows, "row"), _many(sum(x.rows["run"].nunique() for x in draws), "run")

    sentences = []
    if by_review := [draw for draw in sample.draws if draw.by_review]:
        rows, runs = size(by_review)
        rounds = f" in {len(by_review)} rounds" if len(by_review) > 1 else ""
        sentences.append(
            f"A random sample of {rows} was coded without sight of the model's labels. It was "
            f"drawn{rounds} with known probabilities, as {runs} of up to {RUN_LENGTH} consecutive "
            "rows."
        )
    if own := [draw for draw in sample.draws if not draw.by_review]:
        rows, runs = size(own)
        sentences.append(
            f"We had chosen {runs} of consecutive rows at random, and took the {rows} that were "
            "coded there as a sample."
        )
    if skipped := sample.skipped:
        sentences.append(
            f"The coder left {_many(skipped, 'row')} of the sample unanswered, and the "
            "intervals allow for any labels on them."
        )
    if later := np.count_nonzero(sample.later):
        sentences.append(
            f"The labels of {_many(later, 'row')} that we coded after the draw, and not at random, "
            "only set limits to the estimates."
        )
    return sentences


def _agreement(agreement: pd.DataFrame, tally: Tally, manifest: Manifest) -> str:
    """Of whole cells, for each label column and for its parents."""
    cells, figures = agreement[agreement["label"] == ALL], []
    if cells.empty:
        return "The model's agreement with the coders was not measured."
    several_columns = len(manifest.schema.groups) > 1
    for x in cells.itertuples():
        figure = f"F1 {percent(x.f1)}"
        if not np.isnan(x.kappa):
            figure += f" and kappa {x.kappa:z.2f}"
        if not np.isnan(x.kappa_low):
            figure += f" (95% interval {x.kappa_low:z.2f} to {x.kappa_high:z.2f})"
        column = str(x.group)
        if column in tally.parent_groups:
            figure += " for the broader codes"
            column = column.removesuffix("_parent")
        if several_columns:
            figure += f" in “{isolated(column)}”"
        figures.append(f"{figure}, on {_many(x.rows, 'row')}")
    where = "On coded rows that it was not trained on"
    if (cells["source"] == "training").any():
        where = "On the rows that validated its training"
        where += ", given the true labels of earlier rows" * manifest.config.reads_labels
    listed = "; ".join(figures).replace("and kappa", "and kappa (Cohen, 1960)", 1)
    return f"{where}, the model's agreement with the coders was {listed}."


def _estimator(has_sample: bool, has_intervals: bool) -> str:
    if has_sample:
        return (
            "Counts were estimated by correcting the model's summed probabilities with its errors "
            "on the sample, and 95% confidence intervals by prediction-powered inference "
            "(Angelopoulos et al., 2023), with runs as the sampling units. In the estimates, but "
            "not the intervals, each correction was shrunk according to its sampling variance."
        )
    if has_intervals:
        return "The uncoded rows were so few that the intervals allow for any labels on them."
    return (
        "No sufficient random sample was coded, so the counts are the model's summed "
        "probabilities. They were not checked against the coders', and have no confidence interval."
    )


def _comparison(by: pd.Series, comparison: pd.DataFrame, has_sample: bool) -> list[str]:
    if by.nunique() < 2:
        return []
    sentences = [
        f"The dialogues were compared in {by.nunique():,} groups by “{isolated(by.name)}”."
    ]
    if has_sample:
        sentences.append(
            "Each group's correction was shrunk towards the overall one (Fay & Herriot, 1979)."
        )
    if comparison["difference_low"].isna().all():
        return [*sentences, "No difference between the groups could be tested."]
    return [
        *sentences,
        "The groups' intervals include the variation between dialogues. A difference in a code's "
        "share was called significant only after Bonferroni's correction.",
    ]


def _many(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * int(number != 1)
