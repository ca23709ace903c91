"""Trains each row once for each seed, and keeps and scores its predictions on the test set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.atomic import replacing_file
from role_slu.scoring import AnswerKey, Baselines, Linear, commonest_labels, f1_of
from role_slu.scoring.answers import TASKS, row_roles
from role_slu.scoring.pairs import pair_counts
from role_slu.training.backup import run_id
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.names import caseless

Chosen = dict[str, np.ndarray]  # for each task, the predicted labels as bool [utterances, labels]


@dataclass(frozen=True)
class Splits:
    train: Corpus
    valid: Corpus
    test: Corpus
    schema: Schema


class Runs:
    """A folder of finished runs. A run is reused only if its settings and data are the same."""

    def __init__(self, folder: Path, splits: Splits) -> None:
        self.folder = folder
        self.splits = splits

    def finished(self, name: str, config: Config) -> Chosen | None:
        """Returns the predictions of an earlier run, or None if there is no whole one."""
        try:
            with np.load(self._path(name, config), allow_pickle=False) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def train(self, name: str, config: Config) -> Chosen:
        """Trains a model, and saves and returns its predictions for the test set."""
        # Imported here, so that bad data is refused before TensorFlow starts.
        import keras

        from role_slu.tagger import Tagger

        # The papers trained on every word, and no model is saved here.
        as_said = replace(config, rare_words="keep") if config.rare_words == "auto" else config
        splits = self.splits
        tagger = Tagger(as_said)
        tagger.fit_corpus(as_said, splits.train, splits.valid, splits.schema, quiet=True)
        predictions = tagger.predict_corpus(splits.test)
        keras.utils.clear_session()
        chosen = {task: predictions.of(task).chosen for task in TASKS}
        with replacing_file(self._path(name, config)) as temporary:
            np.savez_compressed(temporary, allow_pickle=False, **chosen)
        return chosen

    def _path(self, name: str, config: Config) -> Path:
        digest = run_id(config, self.splits.train, self.splits.valid, self.splits.test)
        return self.folder / f"{name}-seed{config.seed}-{digest}.npz"


USER_ROLES = ("tourist", "user")


class ScoreColumn(NamedTuple):
    title: str
    task: str
    role: str | None


class Scorer:
    """Scores predictions in the columns of the papers' tables.

    The papers score understanding on the user's rows, and next action on those of the other role,
    which is called the agent here.
    """

    def __init__(self, splits: Splits, user_role: str | None) -> None:
        self.splits = splits
        schema = splits.schema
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
            "user": ScoreColumn(self.user, "understanding", self.user),
            "agent": ScoreColumn(self.agent, "understanding", self.agent),
            "all": ScoreColumn("all rows", "understanding", None),
            "next": ScoreColumn(f"next action, {self.agent}", "next_action", self.agent),
        }
        if len(schema.groups) == 2:
            title = f"pair score, {self.user}"
            self.columns["pairs"] = ScoreColumn(title, "understanding", self.user)

    def counts(self, seeds: list[Chosen], column: str) -> np.ndarray:
        """Counts the hits, false alarms and misses in a column, as [seeds, dialogues, 3]."""
        _, task, role = self.columns[column]
        cells = self.key.cells(task, role)
        return np.stack([self.key.dialogue_counts(chosen[task], cells) for chosen in seeds])

    def f1(self, seeds: list[Chosen], column: str) -> np.ndarray:
        """Returns each seed's F1 in a column, in percent."""
        if column != "pairs":
            return 100 * f1_of(self.counts(seeds, column).sum(axis=1))
        _, task, role = self.columns[column]
        return 100 * f1_of(np.array([pair_counts(self.key, x[task], task, role) for x in seeds]))

    def baselines(self) -> Iterator[tuple[str, bool, Chosen]]:
        """Yields each baseline's name, whether it reads true labels, and its predictions."""
        train, test, schema = self.splits.train, self.splits.test, self.splits.schema

        def linear(**options: Any) -> Chosen:
            return Linear.fit(train, schema, **options).predict(test)

        simple = Baselines(schema, commonest_labels(train, schema)).predict(test)
        yield "commonest labels", False, simple["commonest"]
        yield "TF-IDF", False, linear(context=0)
        yield "TF-IDF with context", False, linear()
        yield "TF-IDF with context and labels", True, linear(labels="history")
        latest = linear(text=False, context=0, labels="other")["next_action"]
        yield "linear on the other role's latest labels", True, {"next_action": latest}
