"""A made-up model, whose probabilities are written in each row's text."""

from dataclasses import dataclass, replace

import numpy as np
import openpyxl
import pandas as pd

from role_slu import Config
from role_slu.analysis.counts.analysis import Analysis
from role_slu.analysis.counts.tally import tally
from role_slu.analysis.model_agreement import agreement_record
from role_slu.analysis.review.rows_to_show import review
from role_slu.inference.tables import predict_stream
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Group, Schema, parse

LABELS = ("ask", "tell", "thank")
SCHEMA = Schema(("agent", "caller"), False, (Group("labels", LABELS, "one", (True, True)),))


@dataclass(frozen=True)
class MadeUpModel:
    manifest: Manifest

    @classmethod
    def of(cls, schema=SCHEMA, **settings):
        labels = tuple(group.name for group in schema.groups)
        return cls(Manifest(Config(labels=labels, **settings), schema, {}))

    def remembering(self, **changes):
        return MadeUpModel(replace(self.manifest, **changes))

    def validated_on(self, frame):
        corpus, schema = self.parsed(frame), self.manifest.schema
        said = self.predict(corpus).understanding
        return self.remembering(agreement=agreement_record(corpus, schema, said))

    def parsed(self, frame):
        return parse(frame, self.manifest.config, need_labels=True)

    def predict(self, corpus):
        schema = self.manifest.schema
        words = [(text or "0 " * 9).split()[: schema.n_labels] for text in corpus.text]
        scores = np.array(words, np.float32) / 100
        chosen = scores > 0.5
        for group, span in zip(schema.groups, schema.slices, strict=True):
            if group.kind == "one":
                chosen[:, span] = np.eye(len(group.labels))[scores[:, span].argmax(axis=1)]
        said = Decisions(scores, chosen, np.ones((len(corpus), len(schema.groups))))
        return Predictions(said, said, np.zeros((len(corpus), 0)))

    def stream(self, table):
        chunks = [table] if isinstance(table, pd.DataFrame) else table
        return predict_stream(chunks, self.predict, {}, self.manifest, True)

    def analyse(self, table, by=None, **options):
        counted = tally(self.stream(table), self.manifest.trained_on, by)
        return Analysis(counted, self.manifest, **options)

    def review(self, table, rows, **options):
        return review(self.stream(table), self.manifest.config.codebook, rows, **options)


def table(*rows, columns=("dialogue_id", "speaker", "text", "labels")):
    return pd.DataFrame(rows, columns=list(columns))


def simulated(dialogues, seed=0, shares=(0.6, 0.3, 0.1), believed=(0.6, 0.3, 0.1), length=20):
    """Labels in these `shares`, seen through noise by a model that expects the `believed` ones."""
    rng, rows = np.random.default_rng(seed), dialogues * length
    truth = rng.choice(3, rows, p=shares)
    odds = np.exp(1.3 * (1.3 * np.eye(3)[truth] + rng.normal(size=(rows, 3)))) * believed
    percents = 100 * odds / odds.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            "dialogue_id": [f"d{seed}-{row // length}" for row in range(rows)],
            "speaker": np.resize(["agent", "caller"], rows),
            "text": ["{:.3f} {:.3f} {:.3f} {}".format(*row, word(rng)) for row in percents],
            "labels": np.array(LABELS)[truth],
        }
    )


def word(rng):
    return "".join(chr(97 + x) for x in rng.integers(26, size=5))


def pieces(frame, size):
    return [frame.iloc[start : start + size] for start in range(0, len(frame), size)]


def interleaved(frame):
    return frame.loc[frame.groupby("dialogue_id").cumcount().sort_values(kind="stable").index]


def filled_in(review, truth, rows=slice(None)):
    """A workbook's sheet, with the true labels of some of the rows that it asks for."""
    places = truth.groupby("dialogue_id").cumcount() + 1
    labels = truth.set_index(["dialogue_id", places])["labels"]
    sheet = review.table.copy()
    asked = sheet[sheet["review_task"] == "code"][rows]
    keys = zip(asked["dialogue_id"], asked["review_place"], strict=True)
    sheet.loc[asked.index, "labels"] = labels[list(keys)].to_numpy()
    return sheet


def saved(review, sheet, path):
    """The workbook, with the labels of `sheet` typed into it."""
    book = openpyxl.load_workbook(review.save(path))
    for row, label in enumerate(sheet["labels"], 2):
        book["review"].cell(row, sheet.columns.get_loc("labels") + 1, label or None)
    book.save(path)
    return path
