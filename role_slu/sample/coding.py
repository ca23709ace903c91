"""The slips that the sample's imagined coders make, as any two real ones disagree."""

import random

# A label, and the one that it is mistaken for.
MISTAKEN_FOR = {
    "guide": {
        "inform": "recommend",
        "recommend": "inform",
        "warn": "inform",
        "offer": "ask_yes_no",
        "ask_preference": "ask_yes_no",
        "book": "inform",
        "affirm": "acknowledge",
    },
    "tourist": {
        "accept": "affirm",
        "affirm": "acknowledge",
        "acknowledge": "affirm",
        "decline": "deny",
        "ask_hours": "ask_yes_no",
        "ask_directions": "ask_yes_no",
        "ask_recommendation": "state_preference",
        "complain": "acknowledge",
    },
}
# Each conversation has one coder, who slips on this share of the labels above.
SLIP_RATES = (0.06, 0.12, 0.22)


def coded(speaker: str, labels: list[str], slip_rate: float, rng: random.Random) -> str:
    """The cell that a coder writes. Of two acts in one utterance, one is sometimes missed."""
    if len(labels) > 1 and rng.random() < slip_rate:
        labels = [rng.choice(labels)]
    mistakes = MISTAKEN_FOR[speaker]
    written = {mistakes.get(x, x) if rng.random() < slip_rate else x for x in labels}
    return ";".join(sorted(written))
