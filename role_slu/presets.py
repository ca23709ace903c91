"""The papers' models, as rows of settings for the network in `model/papers.py`."""

from typing import Any

from role_slu.errors import InputError

# Chi et al., "Speaker Role Contextual Modeling for Language Understanding and Dialogue Policy
# Learning", IJCNLP 2017. Sizes that they leave out are those of their released code.
# docs/explanation/papers.md lists where the training departs from theirs.
_PAPER: dict[str, Any] = {
    "embeddings": "sentence-transformers/all-MiniLM-L6-v2",
    "word_size": 200,
    "filters": 128,
    "subwords": False,
    "ngrams": False,
    "label_features": 100_000,
    "window": 16,
    "history_size": 3,
    "history_features": 0,
    "history_units": 128,
    "most_branches": 100_000,
    "role_summaries": "sum",
    "attention": "none",
    "decay": "inverse",
    "context": "blstm",
    "hidden_size": 128,
    "softmax": False,
    "favour_rare_labels": False,
    "teacher": "none",
    "guidance": 0.0,
    "next_action_weight": 1.0,
    "dropout": 0.2,
    "input_dropout": 0.0,
    "word_dropout": 0.1,
    "recogniser_share": 0.0,
    "passes": 8.0,
    "batch_size": 128,
    "run_length": 8,
    "optimizer": "adam",
    "learning_rate": 0.004,
    "word_learning_rate": 0.002,
    "weight_decay": 0.0,
}
_ONE_BRANCH = {"role_branches": False, "history_size": 6}
_TIME_ATTENTION = {"attention": "time", "attention_level": "sentence"}

PRESETS: dict[str, dict[str, Any]] = {
    "blstm": _PAPER | {"history": "none"},
    "sem": _PAPER | _ONE_BRANCH | {"history": "labels"},
    "sem-role": _PAPER | {"history": "labels"},
    "nl": _PAPER | _ONE_BRANCH | {"history": "text"},
    "nl-role": _PAPER | {"history": "text"},
    "nl-role-guided": _PAPER | {"history": "text", "guidance": 1.0},
    # Chen et al., "Dynamic Time-Aware Attention to Speaker Roles and Contexts for Spoken Language
    # Understanding", ASRU 2017. It is `sem-role` with each earlier utterance weighted by
    # 1 / distance. The authors credit their gain to time-aware attention, and this variant has the
    # best mean F1 on all rows in the results that they released for their Table 1: 74.6 for row
    # (i), against 74.5 for the next best (github.com/MiuLab/Time-SLU, row_*/all_result.txt).
    "time-aware": _PAPER | _TIME_ATTENTION | {"history": "labels"},
}


def preset_settings(name: str | None) -> dict[str, Any]:
    """Returns the settings of the preset with this name, or no settings for None."""
    if name is None:
        return {}
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. The presets are: {', '.join(PRESETS)}.")
    return PRESETS[name]
