"""The layers that read a model's feature columns, made from its schema."""

from typing import Any

from role_slu.layers import FeatureEncoder, LabelVotes
from role_slu.transcripts import Schema
from role_slu.transcripts.features import Feature
from role_slu.transcripts.names import header_key, name_key

KNOWN, NUMBER = "IS KNOWN", "NUMBER"  # no category is in capitals


def feature_encoder(schema: Schema) -> FeatureEncoder:
    columns: list[dict[str, Any]] = []
    for feature in schema.features:
        if feature.kind == "numbers":
            columns.append({"centre": feature.centre, "spread": feature.spread})
            continue
        spellings = {value: [value] for value in feature.known_values(schema.labels)}
        for spelling, label in feature.label_map:
            if label in spellings:
                spellings[label].append(spelling)
        columns.append({"categories": list(spellings.values()), "separator": feature.separator})
    return FeatureEncoder(columns, name="feature_vector")


def label_votes(schema: Schema) -> LabelVotes | None:
    """None if no column holds the names of labels."""
    voting = [feature for feature in schema.features if feature.kind == "labels"]
    if not voting:
        return None
    slot = {name: place for place, name in enumerate(encoded_names(schema))}
    known = [slot[_name(feature, KNOWN)] for feature in voting]
    named = [[slot[_name(x, name_key(label))] for label in schema.labels] for x in voting]
    return LabelVotes(known, named, name="feature_votes")


def encoded_names(schema: Schema) -> list[tuple[str, str]]:
    """What each entry of the encoder's output means."""
    names = []
    for feature in schema.features:
        values = [NUMBER] if feature.kind == "numbers" else feature.known_values(schema.labels)
        names += [_name(feature, value) for value in (KNOWN, *values)]
    return names


def _name(feature: Feature, value: str) -> tuple[str, str]:
    return f"feature {header_key(feature.name)}", value
