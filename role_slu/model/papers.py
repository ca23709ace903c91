"""The papers' network: Figure 2 of Chi et al., IJCNLP 2017, with its equation numbers.

    earlier utterances -> true labels, or CNN -> a BLSTM for each role -> v_his     equations 5 to 8
    current utterance, v_his -> BLSTM -> v_cur                                      equation 2
    v_cur -> understanding                                                          equation 3
    v_cur -> next action                                                            equation 4

Every preset is this network, with a row of settings from `role_slu/presets.py`. Equation 1, the
cross-entropy, is in `training/loss.py`. The attention of Chen et al., ASRU 2017, is in
`history.py`.
"""

from keras.layers import Concatenate, Dense, Dropout

from role_slu.config import Config
from role_slu.layers import BlstmEncoder, LabelHead, SpeakerRole, StretchModel
from role_slu.layers.groups import logit_count
from role_slu.model import network
from role_slu.model.history import role_branches
from role_slu.transcripts import Schema


def papers_network(config: Config, schema: Schema, given: network.Given) -> StretchModel:
    """Builds the network of `context="blstm"`, from raw text to chosen labels."""
    inputs = network.keras_inputs(config, schema)
    outputs = {}
    n_roles, n_logits = len(schema.roles), logit_count(network.label_groups(schema))
    current = network.current_rows(inputs)
    role = SpeakerRole(roles=n_roles, people=schema.people, name="role")(inputs["speaker"])
    own_role = current(role)
    words = network.read_words(config, given, inputs["text"])

    # What history holds of each utterance: intent_t in equation 5, or CNN(utt_t) in equation 6.
    # As in the released code, that CNN ends in a sigmoid for each label.
    memory = [inputs["labels"]] if config.reads_labels else []
    if config.reads_history_text:
        sentence = network.encode_sentences(config, given, words)  # Figure 3
        sentence = Dropout(config.dropout, name="sentence_dropout")(sentence)
        guidance = Dense(n_logits, name="guidance")(sentence)
        outputs["guidance"] = current(guidance)  # its loss is the intermediate guidance, l_t
        memory += network.text_memory(config, schema, sentence, guidance)

    # The current utterance without its history. It is all that row (b) of Table 1 has.
    blstm = BlstmEncoder(
        units=config.hidden_size, condition_size=n_logits if memory else 0, name="context"
    )
    v_alone = blstm(words.vectors, words.lengths, inputs["rows"], kinds=words.kinds)

    v_cur = v_alone
    v_his = None
    if memory:
        # Equations 7 and 8: v_his = BLSTM_a(role a's memory) + BLSTM_b(role b's memory).
        # With one branch for everyone, they are equations 5 and 6.
        v_his, outputs["attention"] = role_branches(
            config, schema, given, inputs, memory, v_alone, own_role
        )
        # Equation 2: v_cur = BLSTM(x, W_his v_his). In the released code, W_his has a row a label.
        condition = Dense(n_logits, name="condition")(v_his)
        v_cur = blstm(
            words.vectors, words.lengths, inputs["rows"], condition=condition, kinds=words.kinds
        )
    v_cur = Dropout(config.dropout, name="context_dropout")(v_cur)

    # Equation 3: o = sigmoid(W_LU v_cur).
    outputs["understanding"] = LabelHead(n_logits, name="understanding")([v_cur])
    if config.ngrams:  # not in the papers, so no preset has it
        setting = [own_role, v_his]
        outputs["linear_path"] = network.linear_path(config, n_logits, words, current, setting)

    # Equation 4: o = sigmoid(W_pi v_cur), with a W_pi for each role that may speak next.
    # Only this head may see the current utterance's own labels.
    if config.reads_labels:
        v_cur = Concatenate(name="context_and_labels")([v_cur, current(inputs["labels"])])
    outputs["next_action"] = LabelHead(n_logits, roles=n_roles, name="next_action")([v_cur])

    # The heads give logits. The decoders apply the sigmoid of equations 3 and 4, and the threshold.
    outputs |= network.decode(schema, given, outputs, words, current, own_role)
    return StretchModel(inputs, outputs, name=network.NAME)
