"""The default network. It has the papers' role branches, and reads each utterance only once.

    text -> words -> sentence_encoder -> guidance, gist -> role branches -> summary_of_history
    utterance, summary -> match -> context -> understanding, next_action
    n-grams, summary -> linear_path

The equation numbers are those of Chi et al., IJCNLP 2017, whose own network is in `papers.py`.
"""

from keras.layers import Concatenate, Dense

from role_slu import layers
from role_slu.config import Config
from role_slu.layers.groups import logit_count
from role_slu.model import network
from role_slu.model.history import role_branches
from role_slu.transcripts import Schema


def default_network(config: Config, schema: Schema, given: network.Given) -> layers.StretchModel:
    """Builds the network of `context="dense"`, from raw text to chosen labels."""
    inputs = network.keras_inputs(config, schema)
    outputs = {}
    n_roles, n_logits = len(schema.roles), logit_count(network.label_groups(schema))
    current = network.current_rows(inputs)
    role = layers.SpeakerRole(roles=n_roles, people=schema.people, name="role")(inputs["speaker"])
    own_role = current(role)

    # Each utterance on its own, and a first prediction of its labels, which has its own loss.
    words = network.read_words(config, given, inputs["text"])
    sentence = network.encode_sentences(config, given, words)
    join = layers.UtteranceVector(dropout=config.dropout, name="encoded")
    encoded = join(sentence, role, words.lengths)
    guidance = Dense(n_logits, name="guidance")(encoded)
    outputs["guidance"] = current(guidance)

    # What history holds of each utterance.
    memory = [inputs["labels"]] if config.reads_labels else []
    if config.reads_history_text:
        memory += network.text_memory(config, schema, encoded, guidance)

    # The history summary (equations 7 and 8), and the utterance in that context (for equation 2).
    utterance = current(encoded)
    summary = None
    if memory:
        summary, outputs["attention"] = role_branches(
            config, schema, given, inputs, memory, utterance, own_role
        )
        match = layers.HistoryMatch(dropout=config.input_dropout, name="match")
        utterance = match(utterance, summary)

    # The row's own features, if the model has any. History holds none of them.
    features = None
    if schema.features:
        features = network.feature_encoder(schema)(inputs["features"], inputs["rows"])
        utterance = Concatenate(name="with_features")([utterance, features])
        if votes := network.label_votes(schema):
            outputs[network.VOTES] = votes(features, own_role)
    context = layers.DenseWithDropout(
        config.hidden_size, activation="relu", dropout=config.dropout, name="context"
    )(utterance)

    # Understanding (equation 3), by a deep path and a linear one. Each has its own loss.
    understanding = layers.LabelHead(n_logits, name="understanding")
    outputs["understanding"] = understanding([context], votes=outputs["guidance"])
    if config.ngrams:
        setting = [own_role, summary, features]
        outputs["linear_path"] = network.linear_path(config, n_logits, words, current, setting)

    # Next action (equation 4). Only this head may see the current utterance's own labels.
    if config.reads_labels:
        context = Concatenate(name="context_and_labels")([context, current(inputs["labels"])])
        context = Dense(config.hidden_size, activation="relu", name="labelled_context")(context)
    next_action = layers.LabelHead(n_logits, roles=n_roles, name="next_action")
    outputs["next_action"] = next_action([context])

    outputs |= network.decode(schema, given, outputs, words, current, own_role)
    return layers.StretchModel(inputs, outputs, name=network.NAME)
