"""The nine kinds of attention of Chen et al. (2017), against their formulas."""

import keras
import numpy as np
import pytest
from by_formula import both_directions, normal, randomise, softmax

from role_slu import Config
from role_slu.model.history import role_branches
from role_slu.model.network import Given
from role_slu.transcripts import Schema

ROLES, SIZE, WINDOW = ("guide", "tourist"), 2, 5
SPEAKER = np.array([0, 0, 1, 0, 0, 0, 1, 1, 0], "int32")
TURN = np.arange(len(SPEAKER), dtype="int32")
MEMORY, CURRENT = normal(len(SPEAKER), 4), normal(len(SPEAKER), 3)


def by_content(layer, vectors, current):
    joined = current @ layer.projection.numpy() + vectors
    hidden = np.tanh(joined @ layer.kernel.numpy() + layer.bias.numpy())
    return softmax(hidden @ layer.scorer.numpy())


def by_formula(layer, kind, level, row):
    """One row's history summary, and the weight on each distance."""
    content, time = kind in ("content", "both"), kind in ("time", "both")
    summaries, distances, weights = [], [], []
    for number, role in enumerate(ROLES):
        said = [at for at in range(max(row - WINDOW, 0), row) if SPEAKER[at] == number][-SIZE:]
        if not said:
            continue
        distance, weight = row - np.array(said), np.ones(len(said))
        if level != "role" and content:
            weight *= by_content(layer(f"content_{role}"), MEMORY[said], CURRENT[row])
        if level != "role" and time:
            weight /= distance
        summaries.append(both_directions(layer(f"history_{role}"), MEMORY[said] * weight[:, None]))
        distances.append(distance)
        weights.append(weight)

    shares, attention = np.ones(len(summaries)), np.zeros(WINDOW)
    if level != "sentence" and content:
        shares *= by_content(layer("role_content"), np.array(summaries), CURRENT[row])
    if level != "sentence" and time:
        shares *= softmax(np.array([1 / distance.min() for distance in distances]))
    for share, distance, weight in zip(shares, distances, weights, strict=True):
        attention[distance - 1] = share * weight
    return shares @ summaries, attention


@pytest.mark.parametrize("level", ["sentence", "role", "both"])
@pytest.mark.parametrize("kind", ["content", "time", "both"])
def test_a_variant_matches_its_formula(kind, level):
    sizes = {"history_size": SIZE, "window": WINDOW, "history_units": 3}
    config = Config(preset="sem-role", attention=kind, attention_level=level, **sizes)
    places = {name: keras.Input((), dtype="int32") for name in ("speaker", "turn", "rows")}
    memory, current, role = keras.Input((4,)), keras.Input((3,)), keras.Input((2,))
    schema, given = Schema(ROLES, False, ()), Given(tokenizer=None, n_words=0)
    outputs = role_branches(config, schema, given, places, [memory], current, role)
    model = keras.Model([*places.values(), memory, current, role], outputs)
    randomise(model, 0.3)

    summary, attention = model([SPEAKER, TURN, TURN, MEMORY, CURRENT, np.eye(2)[SPEAKER]])
    assert not np.any(summary[0]) and not np.any(attention[0])
    for row in TURN[1:]:
        expected = by_formula(model.get_layer, kind, level, row)
        np.testing.assert_allclose(summary[row], expected[0], atol=1e-5)
        np.testing.assert_allclose(attention[row], expected[1], atol=1e-5)
