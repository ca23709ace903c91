"""Small tables and predictions, written out as cells."""

import numpy as np
import pandas as pd

from role_slu.scoring import (
    AboutModel,
    Answers,
    Baselines,
    Decisions,
    Evaluation,
    Predictions,
    commonest_labels,
)
from role_slu.scoring import evaluate as evaluate_corpus
from role_slu.transcripts import Corpus, Layout, Schema, parse


def corpus_of(*groups: list[str], layout: dict | None = None, **columns: object) -> Corpus:
    """One list of cells a label group. The groups are named "labels", or "act" and "topic"."""
    names = ("labels",) if len(groups) == 1 else ("act", "topic")
    texts = [f"line {row}" for row in range(len(groups[0]))]
    frame = pd.DataFrame(
        {"dialogue_id": "1", "speaker": "a", "text": texts}
        | columns
        | dict(zip(names, groups, strict=True))
    )
    return parse(frame, Layout(labels=names, **layout or {}), True)


def schema_of(corpus: Corpus, **layout: object) -> Schema:
    return Schema.learn(corpus, Layout(labels=tuple(corpus.labels), **layout))


def chosen_of(schema: Schema, *groups: list[str]) -> np.ndarray:
    return np.hstack(
        [
            [[label in cell.split(";") for label in group.labels] for cell in cells]
            for group, cells in zip(schema.groups, groups, strict=True)
        ]
    )


def decisions_of(schema: Schema, *groups: list[str], confidence: object = 0.8) -> Decisions:
    chosen = chosen_of(schema, *groups)
    stated = np.broadcast_to(np.reshape(confidence, (-1, 1)), (len(chosen), len(groups)))
    return Decisions(chosen.astype(float), chosen, stated)


def evaluate(
    corpus: Corpus,
    *predicted: list[str],
    train: Corpus | None = None,
    forecast: list[str] | None = None,
    confidence: object = 0.8,
    **options: object,
) -> Evaluation:
    train = train or corpus
    schema = schema_of(train)
    said = decisions_of(schema, *predicted, confidence=confidence)
    predictions = Predictions(
        said,
        decisions_of(schema, forecast) if forecast else said,
        np.zeros((len(corpus), 0)),
    )
    baselines = Baselines(schema, commonest_labels(train, schema))
    answers = Answers(predictions, baselines.predict(corpus), variants=options.pop("variants", {}))
    return evaluate_corpus(corpus, schema, answers, AboutModel(**options))
