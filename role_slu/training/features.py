"""Prepares a model's feature columns: what it keeps of them, and how far it trusts their labels."""

from dataclasses import replace

import keras
import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layers import FeatureEncoder, LabelVotes
from role_slu.layers.own_layers import layers_within
from role_slu.model.dialogues import Dialogues
from role_slu.plumbing.console import note, plural, warn
from role_slu.privacy.rarity import FEWEST_CONVERSATIONS, conversations, said_by_few
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import listing, objects
from role_slu.transcripts.codebook import fine_entries
from role_slu.transcripts.features import Feature
from role_slu.transcripts.names import caseless, header_key, name_key

ALL_HIDDEN = 0.5  # the share of training rows whose features are all hidden
ONE_HIDDEN = 0.2  # the share of the other rows' cells that are hidden


def with_usable_features(
    schema: Schema, corpus: Corpus, config: Config, earlier: Schema | None
) -> Schema:
    """Returns the schema with the features as the model will store them.

    Rare categories are left out, since they may be private. Those of an `earlier` model are kept.

    Raises:
        InputError: If the network can't read features.
    """
    if not schema.features:
        return schema
    if config.context == "blstm":
        raise InputError("The papers' networks read no features. Leave out the preset.")

    schema, conversation = _with_codebook_labels(schema, corpus, config), conversations(corpus)
    inherited = {header_key(x.name): x for x in (earlier.features if earlier else ())}
    features = []
    for feature, cells in zip(schema.features, corpus.features.T, strict=True):
        feature = _without_labels(feature, schema)
        if feature.categories and config.rare_words != "keep":
            feature = _without_rare_categories(feature, cells, conversation)
        if old := inherited.get(header_key(feature.name)):
            feature = _continued(old, feature)
        if feature.kind == "categories" and not feature.categories:
            warn(f"The feature {feature.name!r} has no value to learn from, so it has no effect.")
        features.append(feature)
    note(f"The model reads these features: {', '.join(f'{x.name} ({x.kind})' for x in features)}.")
    return replace(schema, features=tuple(features))


def _with_codebook_labels(schema: Schema, corpus: Corpus, config: Config) -> Schema:
    """Adds the codebook's labels, since a feature may name one that no labelled row has yet."""
    named: set[str] = set()
    for feature, cells in zip(schema.features, corpus.features.T, strict=True):
        named.update(feature.count_values(cells) if feature.kind == "labels" else ())
    groups = []
    for group in schema.groups:
        labels = {name_key(label): label for label in group.labels}
        if not named.isdisjoint(labels):
            columns = {header_key(group.name), *([""] if len(schema.groups) == 1 else ())}
            renamed = set(map(name_key, config.label_map_of(group.name)))
            for code in fine_entries(config.codebook):
                if header_key(code["column"]) in columns and name_key(code["label"]) not in renamed:
                    labels.setdefault(name_key(code["label"]), code["label"])
        groups.append(replace(group, labels=tuple(sorted(labels.values(), key=caseless))))
    return replace(schema, groups=tuple(groups))


def _without_labels(feature: Feature, schema: Schema) -> Feature:
    """Removes the categories that have become labels since the column was read."""
    if feature.kind != "labels":
        return feature
    labels = set(map(name_key, schema.labels))
    if others := tuple(value for value in feature.categories if value not in labels):
        note(
            f"The feature {feature.name!r} also has {listing(others, 5)}, which no labelled row "
            "has. If those are labels that the model should give, list them in a --codebook."
        )
    return replace(feature, categories=others)


def _without_rare_categories(
    feature: Feature, cells: np.ndarray, conversation: np.ndarray
) -> Feature:
    by_row = [feature.values_of(cell) for cell in cells]
    values = objects(value for row in by_row for value in row)
    rare = set(values[said_by_few(values, np.repeat(conversation, list(map(len, by_row))))])
    kept = tuple(category for category in feature.categories if category not in rare)
    if lost := len(feature.categories) - len(kept):
        note(
            f"The feature {feature.name!r} has {plural(lost, 'value')} found in fewer than "
            f"{FEWEST_CONVERSATIONS} conversations. Such values may be private, so the model reads "
            "them as unknown and doesn't store them. To keep them, use --rare-words keep."
        )
    return replace(feature, categories=kept)


def _continued(old: Feature, new: Feature) -> Feature:
    """Keeps the earlier model's scale and categories, which its weights were trained for."""
    if new.kind == "categories" and not new.categories:  # the new rows leave it blank
        return old
    if "numbers" in (old.kind, new.kind):
        return old if old.kind == new.kind else new
    kind = old.kind if old.kind == "labels" else new.kind
    return replace(new, kind=kind, categories=tuple(sorted({*old.categories, *new.categories})))


def partly_hidden(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Blanks features at random, so that one model learns to work with and without them."""
    hidden = random.random((len(features), 1)) < ALL_HIDDEN
    if features.shape[1] > 1:
        hidden = hidden | (random.random(features.shape) < ONE_HIDDEN)
    return np.where(hidden, "", features)


FIRST_AGREEMENT = 0.5  # assumed before any row is seen
PRIOR_ROWS = 10  # how many rows that assumption is worth
MOST_AGREEMENT = 0.98


def set_votes(model: keras.Model, dialogues: Dialogues, schema: Schema) -> None:
    """Measures how well each feature column of labels agrees with the labelled rows.

    The column is assumed to give the true label on some share of the rows, and a random one
    otherwise. That share is its agreement, much like Cohen's kappa, and is stored in the model's
    `LabelVotes` layer. An agreement that was inherited from an earlier model is the prior.
    """
    encoder, layer = (
        next((x for x in layers_within(model) if isinstance(x, kind)), None)
        for kind in (FeatureEncoder, LabelVotes)
    )
    if encoder is None or layer is None:
        return
    rows, inherited = np.flatnonzero(dialogues.known.any(axis=1)), layer.agreement.numpy()
    known, named = (x.numpy() for x in layer.read(encoder(dialogues.features[rows])))
    truth = dialogues.labels[rows]
    role = np.zeros(len(rows)) if schema.people else dialogues.role[rows]
    weights = np.zeros(layer.agreement.shape)
    for column, number in np.ndindex(named.shape[1], len(schema.groups)):
        labels = schema.slices[number]
        if named[:, column].any() and not named[:, column, labels].any():
            continue  # it has another group's labels
        seen = (known[:, column] > 0) & dialogues.known[rows, number]
        by_role = [seen & (role == x) for x in range(len(schema.roles))]
        parts = [(named[own, column, labels], truth[own, labels]) for own in by_role]
        prior = inherited[:, column, labels].mean() if inherited.any() else FIRST_AGREEMENT
        overall = _agreement(parts, float(prior))
        weights[:, column, labels] = [[_agreement([part], overall)] for part in parts]
    total = weights.sum(axis=1, keepdims=True)
    layer.agreement.assign(weights / np.maximum(total / MOST_AGREEMENT, 1))


def _agreement(parts: list[tuple[np.ndarray, np.ndarray]], prior: float) -> float:
    """Regresses the column's labels on the true ones within each part, and returns the slope."""
    together, spread, rows = 0.0, 0.0, 0
    for said, true in parts:
        centred = true - true.sum(axis=0) / max(len(true), 1)
        together += float((said * centred).sum())
        spread += float((centred**2).sum())
        rows += len(true)
    slope = together / spread if spread else prior
    shrunk = (rows * slope + PRIOR_ROWS * prior) / (rows + PRIOR_ROWS)
    return max(shrunk, 0.0)
