"""The tables of an analysis, each made when it is first asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.metadata import version

import numpy as np
import pandas as pd

from role_slu.analysis import model_agreement
from role_slu.analysis.counts import labels, transitions
from role_slu.analysis.counts.ratios import Ratio, ratio_table
from role_slu.analysis.counts.sample import MOST_MISSING, Sample
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.model_agreement import POOR_KAPPA
from role_slu.analysis.reliability import ALL, FEWEST_USES
from role_slu.analysis.review.random_sample import RUN_LENGTH
from role_slu.pages.html import paragraphs
from role_slu.saving.manifest import Manifest
from role_slu.scoring.metrics import ratio

TEMPLATES = "analysis/counts/templates"


class Findings:
    """The tables of `Analysis`, without the methods that show and save them.

    Args:
        counted: The table's labels and predictions.
        manifest: The description of the model.
        ratios: The ratios to estimate, such as "a/b".
        coded_at_random: Whether the table's own labelled rows are a random sample.
    """

    def __init__(
        self,
        counted: Tally,
        manifest: Manifest,
        ratios: Sequence[str] = (),
        coded_at_random: bool = False,
    ) -> None:
        self.manifest = manifest
        self.tally = counted.with_parents(manifest.config.codebook)
        self.sample = Sample.of(self.tally, coded_at_random)
        texts = [ratios] if isinstance(ratios, str) else ratios
        parsed = (Ratio.parse(text, self.tally) for text in texts)
        self._ratios = list({x.name: x for x in parsed}.values())

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Each label's count for each role in each dialogue, and its `share` of that role's rows.

        A sample can't correct the counts of a single dialogue. So `estimate` is the annotators'
        count plus the model's probabilities, and `icc` says how far such counts can be trusted.
        """
        return labels.counts_table(self.tally, self.quality, range(len(self.tally.speakers)))

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Each label's count in all dialogues together: for the role "(all)", then for each role.

        Report `estimate`, with its 95% confidence interval from `low` to `high`, or `share`, with
        `share_low` and `share_high`. The bounds are NaN where the sample is too small for them.
        """
        return labels.totals_table(self.sample, self.quality)

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """Each label's `share` in each group of dialogues, or None if `analyse` had no `by`.

        `difference` is the group's share minus that of all other dialogues. `clear` says whether
        it is significant after Bonferroni's correction.
        """
        by = self.tally.grouping
        return None if by is None else labels.comparison_table(self.sample, self.quality, by)

    @cached_property
    def ratios(self) -> pd.DataFrame | None:
        """The ratios that `analyse` was given, or None if there were none.

        `level` says whether a row is for "all" dialogues, for one "group" or for one "dialogue".
        """
        tables = [ratio_table(self.sample, self.quality, asked) for asked in self._ratios]
        return pd.concat(tables, ignore_index=True) if tables else None

    @cached_property
    def talk(self) -> pd.DataFrame:
        """Each role's rows, turns, words and time in each dialogue, and its shares of them."""
        said, speakers = self.tally.utterances, self.tally.speakers
        dialogue = speakers["dialogue"].to_numpy()
        amounts = {"rows": None, "turns": said["opens_turn"], "words": said["words"]}
        table = {name: np.bincount(said["speaker"], x).astype(int) for name, x in amounts.items()}
        if said["time"].notna().any():
            timed = np.bincount(self.tally.dialogue, said["time"].notna())[dialogue] > 0
            time = np.bincount(said["speaker"], said["time"].fillna(0))
            table["time"] = np.where(timed, time.round(2), np.nan)
        for name, amount in list(table.items()):
            table[f"{name}_share"] = ratio(amount, np.bincount(dialogue, amount)[dialogue]).round(4)
        return self.tally.with_ids(dialogue, {"role": speakers["name"].to_numpy()} | table)

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """How often each label is followed by each other on the next row, commonest first.

        `odds_ratio` is above 1 where the first label makes the second more likely, and `low` and
        `high` are its 95% confidence interval.
        """
        return transitions.transitions_table(self.sample, self.quality)

    @cached_property
    def dialogue_transitions(self) -> pd.DataFrame:
        """The raw count of each pair of consecutive labels, in each dialogue."""
        return transitions.dialogue_transitions_table(self.tally, self.quality)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """How well the model agrees with the annotators, on rows that it wasn't trained on.

        It has F1, Cohen's kappa and Krippendorff's alpha for each label, and for whole cells under
        the label "(all)". `source` is "table" for this table's rows. If the table has none that can
        be used, `source` is "training", and the figures are from the model's validation set.
        """
        own = self._own_agreement
        table = own.assign(source="table") if len(own) else self._recorded.assign(source="training")
        is_poor = pd.MultiIndex.from_frame(table[["group", "label"]]).isin(
            self._label_index[self.quality["poor"]]
        )
        return table.assign(poor=is_poor)

    @cached_property
    def dialogue_agreement(self) -> pd.DataFrame:
        """The model's agreement with the annotators in each labelled dialogue.

        `trained_on` marks the dialogues that the model was trained on, where agreement is too high.
        """
        said = self.tally.utterances
        table = model_agreement.dialogue_agreement(self.tally, ~said["picked"].to_numpy())
        dialogue = table.index.to_numpy(int)
        trained = np.bincount(self.tally.dialogue, said["trained"])[dialogue] > 0
        columns = {name: cells.to_numpy() for name, cells in table.items()}
        return self.tally.with_ids(dialogue, columns | {"trained_on": trained})

    @cached_property
    def methods(self) -> str:
        """A paragraph for a paper's methods section, a blank line, and the works that it cites.

        Examples:
            >>> print(tagger.analyse(table).methods)
            We analysed 283 utterances from 20 dialogues with role-slu ...
        """
        tally = self.tally
        # A label without a parent stands for itself among the parents, but isn't one.
        under_parent = (tally.parent >= 0) & (tally.labels[tally.parent] != tally.labels)
        paragraph, *works = paragraphs(
            f"{TEMPLATES}/methods.txt.jinja",
            analysis=self,
            version=version("role-slu"),
            run_length=RUN_LENGTH,
            parents=tally.parent[under_parent].tolist(),
            whole_cells=self.agreement[self.agreement["label"] == ALL],
        )
        return "\n".join([paragraph, "", *works])

    @cached_property
    def quality(self) -> pd.DataFrame:
        """For each of `tally.labels`, its `icc` and whether the model is `poor` at it.

        Both come from this table where it has enough labelled rows, and else from the model's
        validation set.
        """
        here = self._own_agreement.set_index(["group", "label"]).reindex(self._label_index)
        trained = self._recorded.set_index(["group", "label"]).reindex(self._label_index)
        enough = here["coders"] + here["model"] >= FEWEST_USES
        kappa = here["kappa"].where(enough, trained["kappa"]).fillna(here["kappa"])
        table = {"icc": here["icc"].fillna(trained["icc"]), "poor": ~(kappa >= POOR_KAPPA)}
        return pd.DataFrame(table).reset_index(drop=True)

    @property
    def _label_index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([self.tally.group_names, self.tally.labels])

    @cached_property
    def _own_agreement(self) -> pd.DataFrame:
        said = self.tally.utterances
        unseen = ~(said["picked"] | said["trained"]).to_numpy()
        table = model_agreement.agreement_table(self.tally, unseen, self.sample.weights())
        # Skipped rows are the hard ones, so agreement on the others is too high.
        if self.sample.skipped > MOST_MISSING:
            table[table.filter(regex="_(low|high)$").columns] = np.nan
        return table

    @cached_property
    def _recorded(self) -> pd.DataFrame:
        return model_agreement.recorded_table(self.manifest.agreement)

    def counts_in_pieces(self, speakers: int = 10_000) -> Iterator[pd.DataFrame]:
        """Yields `counts` in pieces, since the whole may be far longer than the transcripts.

        Args:
            speakers: How many speakers each piece has. A speaker is one role in one dialogue.

        Yields:
            Consecutive parts of `counts`.

        Examples:
            >>> pieces = tagger.analyse(table).counts_in_pieces(speakers=10)
            >>> [piece["dialogue_id"].nunique() for piece in pieces]
            [5, 5, 5, 5]
        """
        everyone = range(len(self.tally.speakers))
        for start in everyone[::speakers]:
            yield labels.counts_table(self.tally, self.quality, everyone[start : start + speakers])
