"""The tables of an analysis, each made when it is first asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from role_slu.analysis import model_agreement as agreement
from role_slu.analysis.counts import labels, transitions
from role_slu.analysis.counts.methods import methods
from role_slu.analysis.counts.naming import beside
from role_slu.analysis.counts.ratios import Ratio, ratios_table
from role_slu.analysis.counts.sample import MOST_MISSING, Sample
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import ratio
from role_slu.analysis.model_agreement import ALL
from role_slu.saving.manifest import Manifest


class Findings:
    """The tables of `Analysis`, apart from the code that shows and saves them."""

    def __init__(
        self,
        counted: Tally,
        manifest: Manifest,
        ratios: Sequence[str] = (),
        coded_at_random: bool = False,
    ) -> None:
        self.tally, self.manifest = counted.with_parents(manifest.config.codebook), manifest
        self.sample = Sample.of(self.tally, coded_at_random)
        texts = [ratios] if isinstance(ratios, str) else ratios
        parsed = (Ratio.parse(text, self.tally) for text in texts)
        self._ratios = list({x.name: x for x in parsed}.values())

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row for each dialogue, role and label. `share` is of that role's rows."""
        return labels.counts_table(self.tally, self.quality, range(len(self.tally.speakers)))

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Each label over all dialogues: for the role "(all)", and then for each role."""
        return labels.totals_table(self.sample, self.quality)

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """With `by`: each group's shares, and their differences from all other dialogues'."""
        by = self.tally.grouping
        return None if by is None else labels.comparison_table(self.sample, self.quality, by)

    @cached_property
    def ratios(self) -> pd.DataFrame | None:
        """With `ratio`: each overall, for each group of dialogues, and for each dialogue."""
        return ratios_table(self.sample, self.quality, self._ratios) if self._ratios else None

    @cached_property
    def talk(self) -> pd.DataFrame:
        """Each role's rows, turns, words and time in each dialogue, and its share of them."""
        said, speakers = self.tally.utterances, self.tally.speakers
        dialogue = speakers["dialogue"].to_numpy()
        amounts = {"rows": None, "turns": said["opens_turn"], "words": said["words"]}
        table = {name: np.bincount(said["speaker"], x).astype(int) for name, x in amounts.items()}
        if said["time"].notna().any():
            timed = np.bincount(self.tally.dialogue, said["time"].notna())[dialogue] > 0
            time = np.bincount(said["speaker"], said["time"].fillna(0))
            table["time"] = np.where(timed, time.round(2), np.nan)
        shares = {
            f"{name}_share": ratio(x, np.bincount(dialogue, x)[dialogue]).round(4)
            for name, x in table.items()
        }
        return beside(self.tally, dialogue, {"role": speakers["name"].to_numpy()} | table | shares)

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """Which label follows which, commonest first, with odds ratios."""
        return transitions.transitions_table(self.sample, self.quality)

    @cached_property
    def dialogue_transitions(self) -> pd.DataFrame:
        """Which tag follows which, in each dialogue."""
        return transitions.dialogue_transitions_table(self.tally, self.quality)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """The model against the coders, on rows that it wasn't trained on.

        `source` says whose rows: this table's or, where it has none, those that validated training.
        """
        own = self._own_agreement
        table = own.assign(source="table") if len(own) else self._recorded.assign(source="training")
        return table.assign(
            poor=(table["label"] != ALL) & ~(table["kappa"] >= agreement.POOR_KAPPA)
        )

    @cached_property
    def dialogue_agreement(self) -> pd.DataFrame:
        """`agreement`, for each coded dialogue."""
        said = self.tally.utterances
        table = agreement.dialogue_agreement(self.tally, ~said["picked"].to_numpy())
        dialogue = table.index.to_numpy(int)
        trained = np.bincount(self.tally.dialogue, said["trained"])[dialogue] > 0
        columns = {name: cells.to_numpy() for name, cells in table.items()}
        return beside(self.tally, dialogue, columns | {"trained_on": trained})

    @cached_property
    def methods(self) -> str:
        """A paragraph for a paper's methods section, a blank line, and the works that it cites."""
        return methods(
            self.sample, self.manifest, self.totals, self.agreement, self.comparison, self.ratios
        )

    @cached_property
    def quality(self) -> pd.DataFrame:
        """For each of `tally.labels`: the `icc` of dialogues' counts, and whether it is `poor`."""
        return agreement.label_quality(self.tally, self._own_agreement, self._recorded)

    @cached_property
    def _own_agreement(self) -> pd.DataFrame:
        said = self.tally.utterances
        unseen = ~(said["picked"] | said["trained"]).to_numpy()
        table = agreement.agreement_table(self.tally, unseen, self.sample.weights())
        if self.sample.skipped > MOST_MISSING:  # they are the hard rows, so the others flatter it
            table[table.filter(regex="_(low|high)$").columns] = np.nan
        return table

    @cached_property
    def _recorded(self) -> pd.DataFrame:
        return agreement.recorded_table(self.manifest.agreement)

    def counts_in_pieces(self, speakers: int = 10_000) -> Iterator[pd.DataFrame]:
        """`counts`, so many speakers at a time: whole, it may be far longer than the table."""
        everyone = range(len(self.tally.speakers))
        for start in everyone[::speakers]:
            yield labels.counts_table(self.tally, self.quality, everyone[start : start + speakers])
