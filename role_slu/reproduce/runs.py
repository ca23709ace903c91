"""Trains each row and seed once, and keeps its answers on the test table."""

from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.atomic import replacing_file
from role_slu.scoring import AnswerKey, Baselines, commonest_labels, f1_of, pair_f1
from role_slu.scoring.answers import row_roles
from role_slu.training.backup import run_id
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.names import caseless

Chosen = dict[str, np.ndarray]  # for each task, bool [N, C]


@dataclass(frozen=True)
class Splits:
    train: Corpus
    valid: Corpus
    test: Corpus
    schema: Schema


class Runs:
    """A folder of finished runs. One is used again only for the same settings and data."""

    def __init__(self, folder: Path, splits: Splits) -> None:
        self.folder, self.splits = folder, splits

    def finished(self, name: str, config: Config) -> Chosen | None:
        try:
            with np.load(self._path(name, config), allow_pickle=False) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def train(self, name: str, config: Config) -> Chosen:
        # Imported here, so that bad data is refused before TensorFlow starts.
        import keras

        from role_slu.tagger import Tagger

        # The papers trained on every word, and no model is saved here.
        as_said = replace(config, rare_words="keep") if config.rare_words == "auto" else config
        splits, tagger = self.splits, Tagger(as_said)
        tagger.fit_corpus(as_said, splits.train, splits.valid, splits.schema, quiet=True)
        predictions = tagger.predict_corpus(splits.test)
        keras.utils.clear_session()
        chosen = {
            "understanding": predictions.understanding.chosen,
            "next_action": predictions.forecast.chosen,
        }
        with replacing_file(self._path(name, config)) as temporary:
            np.savez_compressed(temporary, allow_pickle=False, **chosen)
        return chosen

    def _path(self, name: str, config: Config) -> Path:
        digest = run_id(config, self.splits.train, self.splits.valid, self.splits.test)
        return self.folder / f"{name}-seed{config.seed}-{digest}.npz"


USER_ROLES = ("tourist", "user")
NEXT = "next_action"


class Scorer:
    """The papers score understanding on the user's rows, and next action on the other role's."""

    def __init__(self, splits: Splits, user_role: str | None) -> None:
        self.splits, schema = splits, splits.schema
        self.key = AnswerKey(splits.test, schema)
        roles = {caseless(role): role for role in schema.roles}
        if user_role is not None and caseless(user_role) not in roles:
            raise InputError(f"There is no role {user_role!r}. Use: {', '.join(schema.roles)}.")
        wanted = [caseless(user_role)] if user_role else [*USER_ROLES, *roles]
        self.user = next(roles[name] for name in wanted if name in roles)
        sizes = np.bincount(row_roles(splits.train, schema), minlength=len(roles))
        by_size = [schema.roles[role] for role in np.argsort(-sizes)]
        self.agent = next((role for role in by_size if role != self.user), self.user)
        self.columns = {
            "user": ("understanding", self.user),
            "agent": ("understanding", self.agent),
            "all": ("understanding", None),
            "next": (NEXT, self.agent),
        }
        self.titles = {
            "user": self.user,
            "agent": self.agent,
            "all": "all rows",
            "next": f"next action, {self.agent}",
        }
        if len(schema.groups) == 2:
            self.titles["pairs"] = f"pair score, {self.user}"

    def counts(self, seeds: list[Chosen], column: str) -> np.ndarray:
        """Hits, false alarms and misses, [seeds, dialogues, 3]."""
        task, role = self.columns[column]
        cells = self.key.cells(task, role)
        return np.stack([self.key.dialogue_counts(chosen[task], cells) for chosen in seeds])

    def f1(self, seeds: list[Chosen], column: str) -> np.ndarray:
        """Each seed's score, in percent; empty if the row doesn't do the column's task."""
        task = self.columns.get(column, ("understanding",))[0]
        if task not in seeds[0]:
            return np.zeros(0)
        if column == "pairs":
            test, schema = self.splits.test, self.splits.schema
            return 100 * np.array([pair_f1(test, schema, x[task], role=self.user) for x in seeds])
        return 100 * f1_of(self.counts(seeds, column).sum(axis=1))

    def baselines(self) -> list[tuple[str, bool, Chosen]]:
        """Each one's name, whether it reads true history labels, and its answers."""
        from role_slu.scoring import Linear

        train, test, schema = self.splits.train, self.splits.test, self.splits.schema
        commonest = Baselines(schema, commonest_labels(train, schema)).predict(test)["commonest"]
        latest = Linear.fit(train, schema, text=False, context=0, labels="other").predict(test)
        return [
            ("commonest labels", False, commonest),
            ("TF-IDF", False, Linear.fit(train, schema, context=0).predict(test)),
            ("TF-IDF with context", False, Linear.fit(train, schema).predict(test)),
            (
                "TF-IDF with context and labels",
                True,
                Linear.fit(train, schema, labels="history").predict(test),
            ),
            ("linear on the other role's latest labels", True, {NEXT: latest[NEXT]}),
        ]
