"""Made-up talk in which every sentence is unique, so that its words tell its true labels."""

from itertools import count, groupby
from random import Random
from typing import NamedTuple

import pandas as pd

WORDS = (
    *("apple", "bread", "chair", "cloud", "dream", "field", "glass", "grass", "green", "heart"),
    *("horse", "house", "light", "money", "music", "night", "paper", "plant", "river", "round"),
    *("stone", "table", "train", "voice", "water", "wheel", "white", "woman", "world", "young"),
)
CODES = {"guide": ("ask", "tell", "advise"), "tourist": ("accept", "doubt", "refuse")}
CODEBOOK = pd.DataFrame(
    [(label, f"To {label}.", role) for role, labels in CODES.items() for label in labels],
    columns=["label", "definition", "role"],
)
# A guide's row may have two labels, and a tourist's never has.
CELLS = {
    "guide": [("ask",), ("tell",), ("tell",), ("advise",), ("ask", "tell")],
    "tourist": [("accept",), ("accept",), ("accept",), ("doubt",), ("doubt",), ("refuse",)],
}
SENTENCES, SENTENCE_WORDS = 24, 7  # of a dialogue, and of a sentence
NAMING_WORDS = 3  # a sentence is known by its first words, so the others may be corrected


class Sentence(NamedTuple):
    role: str
    text: str
    labels: tuple[str, ...]


def names_in(text):
    """Which sentences a row holds."""
    return tuple(" ".join(x.lower().split()[:NAMING_WORDS]) for x in text.split(". "))


class Talk:
    """Makes dialogues, and knows the truth about them. With `sparse`, some rows have no label."""

    def __init__(self, sparse):
        self.sparse, self.random, self.ids = sparse, Random(0), count(1)
        self.sentences = {}

    def labels(self, text):
        """What every annotator answers. A row of several sentences has the labels of its first."""
        return self.sentences[names_in(text)[0]].labels

    def role(self, text):
        return self.sentences[names_in(text)[0]].role

    def table(self, dialogues, own_ids=False):
        """New dialogues, a sentence a row. With `own_ids`, they are numbered from 1 again."""
        ids = count(1) if own_ids else self.ids
        rows = []
        for _ in range(dialogues):
            name, role = str(next(ids)), "guide"
            for _ in range(SENTENCES):
                rows.append((name, role, self._sentence(role)))
                if self.random.random() < 0.7:
                    role = "tourist" if role == "guide" else "guide"
        return pd.DataFrame(rows, columns=["dialogue_id", "speaker", "text"])

    def labelled(self, table):
        return table.assign(labels=[";".join(self.labels(text)) for text in table["text"]])

    def _sentence(self, role):
        text = None
        while text is None or names_in(text)[0] in self.sentences:
            text = " ".join(self.random.choices(WORDS, k=SENTENCE_WORDS)).capitalize() + "."
        labels = self.random.choice(CELLS[role])
        if self.sparse and self.random.random() < 0.3:
            labels = ()
        self.sentences[names_in(text)[0]] = Sentence(role, text, labels)
        return text


def in_turns(table):
    """The same talk without labels, with a row for each turn."""
    rows = table[["dialogue_id", "speaker", "text"]].itertuples(index=False)
    turns = [(*who, " ".join(x.text for x in own)) for who, own in groupby(rows, lambda x: x[:2])]
    return pd.DataFrame(turns, columns=["dialogue_id", "speaker", "text"])
