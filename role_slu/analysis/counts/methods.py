"""A paragraph for a paper's methods section, and the works that it cites."""

from importlib.metadata import version

import numpy as np
import pandas as pd

from role_slu.analysis.agreement.model import ALL
from role_slu.analysis.counts.sample import Sample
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
    has_ratios: bool,
) -> str:
    """The paragraph, a blank line, and then a line for each work that it cites."""
    tally, has_intervals = sample.tally, totals["low"].notna().any()
    sentences = [_data(sample)]
    if not (tally.uses & ~tally.coded).any():
        sentences.append("Every row was coded, so the counts are the coders' own.")
    else:
        sentences += [_model(manifest), _draws(sample), _agreement(agreement, manifest)]
        sentences.append(_estimator(totals, has_intervals))
    if has_ratios and has_intervals:
        sentences.append("Intervals of ratios use the delta method on their logarithms.")
    if tally.grouping is not None and has_intervals:
        sentences.append(_comparison(tally.grouping, bool(totals["worth"].notna().any())))
    paragraph = " ".join(filter(None, sentences))
    return "\n".join([paragraph, "", *(work for key, work in WORKS.items() if key in paragraph)])


def _data(sample: Sample) -> str:
    tally = sample.tally
    codes = _many(np.count_nonzero(~tally.is_parent), "code")
    if tally.is_parent.any():
        codes += f" under {_many(np.count_nonzero(tally.is_parent), 'broader code')}"
    return (
        f"We analysed {_many(len(tally.dialogue), 'row')} of talk in "
        f"{_many(len(tally.dialogues), 'dialogue')}, using {codes}, with role-slu "
        f"{version('role-slu')}. Coders labelled {tally.coded.any(axis=1).sum():,} of the rows."
    )


def _model(manifest: Manifest) -> str:
    training = manifest.training
    details = [f"on {_many(training['labelled'], 'coded row')}"] if "labelled" in training else []
    details += [f"with version {training['version']}"] if "version" in training else []
    return (
        "The others were labelled by role-slu's neural model, which is based on the speaker-role "
        "model (Chi et al., 2017)" + (f" and was trained {' '.join(details)}." if details else ".")
    )


def _draws(sample: Sample) -> str:
    sentences = []
    for draw in sample.draws:
        rows = _many(sample.tally.coded[draw.rows.index].any(axis=1).sum(), "coded row")
        if draw.by_review:
            sentences.append(
                f"A random sample of {rows} was drawn with known probabilities, in "
                f"{draw.rows['run'].nunique():,} runs of up to {RUN_LENGTH} consecutive rows, and "
                "was coded without sight of the model's labels."
            )
        elif len(draw.rows):
            sentences.append(f"We took {rows}, which we had chosen at random, as a sample.")
    if skipped := sample.skipped:
        sentences.append(
            f"The coder left {_many(skipped, 'sampled row')} unanswered, and the intervals allow "
            "for any labels on them."
        )
    return " ".join(sentences)


def _agreement(agreement: pd.DataFrame, manifest: Manifest) -> str:
    """Of whole cells, for each label column."""
    cells, figures = agreement[agreement["label"] == ALL], []
    if cells.empty:
        return "The model's agreement with the coders was not measured."
    for x in cells.itertuples():
        figure = f"F1 {percent(x.f1)}"
        if not np.isnan(x.kappa):
            figure += f" and kappa {x.kappa:z.2f}"
        if not np.isnan(x.kappa_low):
            figure += f" (95% interval {x.kappa_low:z.2f} to {x.kappa_high:z.2f})"
        column = f" for the column “{isolated(x.group)}”" * (len(cells) > 1)
        figures.append(f"{figure}{column}, on {_many(x.rows, 'row')}")
    where = "On coded rows that it was not trained on"
    if (cells["source"] == "training").any():
        where = "On the rows that validated its training"
        where += ", given the true labels of earlier rows" * manifest.config.reads_labels
    listed = "; ".join(figures).replace("and kappa", "and kappa (Cohen, 1960)", 1)
    return f"{where}, the model's agreement with the coders was {listed}."


def _estimator(totals: pd.DataFrame, has_intervals: bool) -> str:
    if totals["worth"].notna().any():  # only a sample gives that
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


def _comparison(by: pd.Series, has_sample: bool) -> str:
    pooling = (
        " Their estimates shrink each group's correction towards the overall one (Fay & Herriot, "
        "1979)."
    )
    return (
        f"The dialogues were compared in {_many(by.nunique(), 'group')} by “{isolated(by.name)}”."
        + pooling * has_sample
        + " The groups' intervals include the variation between dialogues. A difference in a "
        "code's share was called significant only after Bonferroni's correction."
    )


def _many(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * int(number != 1)
