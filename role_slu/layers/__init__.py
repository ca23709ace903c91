"""The Keras layers of role-slu's networks, each of which also works in a model of your own.

Importing this package registers them, so that `keras.saving.load_model` can open a `model.keras`.

Each layer's docstring gives its inputs and outputs, with their shapes, in these terms:

- A batch is a *stretch* of transcript: some `utterances` in spoken order. Labels are predicted for
  `n` of them, the `rows`. The others are only read, as the history of those rows.
- Text is *packed*: the `tokens` of all utterances lie end to end without padding, and `lengths`
  says how many each utterance has. Each ends with an end mark, so no length is zero.
- A row's history is a *window* with a fixed number of `slots`, oldest first. A slot's `distance`
  is 1 for the previous utterance, 2 for the one before that, and 0 if the slot is padding.
"""

import keras

from role_slu.layers.attention_map import AttentionMap
from role_slu.layers.bidirectional_lstm import BidirectionalLSTM
from role_slu.layers.blstm_encoder import BlstmEncoder
from role_slu.layers.character_ngrams import CharacterNgrams
from role_slu.layers.cnn_encoder import CnnEncoder
from role_slu.layers.content_attention import ContentAttention
from role_slu.layers.decoder import Decoder
from role_slu.layers.dense_with_dropout import DenseWithDropout
from role_slu.layers.familiarity import Familiarity
from role_slu.layers.feature_encoder import FeatureEncoder
from role_slu.layers.hashed_ngrams import HashedNgrams
from role_slu.layers.history_match import HistoryMatch
from role_slu.layers.history_summary import HistorySummary
from role_slu.layers.label_head import LabelHead
from role_slu.layers.label_probabilities import LabelProbabilities
from role_slu.layers.label_votes import LabelVotes
from role_slu.layers.own_layers import OwnDecay, OwnEncoder, OwnHistory
from role_slu.layers.role_stack import RoleStack
from role_slu.layers.role_window import RoleWindow
from role_slu.layers.select_rows import SelectRows
from role_slu.layers.speaker_role import SpeakerRole
from role_slu.layers.stretch_model import StretchModel
from role_slu.layers.time_decay_attention import TimeDecayAttention
from role_slu.layers.tokenizer import Tokenizer
from role_slu.layers.transformer_encoder import TransformerEncoder
from role_slu.layers.utterance_length import UtteranceLength
from role_slu.layers.utterance_vector import UtteranceVector
from role_slu.layers.weighted_ngrams import WeightedNgrams
from role_slu.layers.word_piece import WordPiece
from role_slu.layers.word_vectors import WordVectors

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"Keras is running on {keras.backend.backend()}, and role-slu needs TensorFlow. Start "
        "Python again, with KERAS_BACKEND=tensorflow set before Keras is imported."
    )
