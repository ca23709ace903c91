"""The figures of one table row, from its answers on the test table."""

import numpy as np

from role_slu.errors import InputError
from role_slu.reproduce.runs import Chosen, Splits
from role_slu.scoring import AnswerKey, Baselines, commonest_labels, f1_of, pair_f1
from role_slu.scoring.answers import row_roles
from role_slu.transcripts.names import caseless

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
