"""Made-up calls, in which a speaker may say several units running."""

import random

import pandas as pd

UNITS = {
    "agent": {
        "acknowledge": ("Okay.", "Right.", "I understand."),
        "ask": ("Could you give me the {} number?", "When did you get the {}?"),
        "offer": ("We can send another {} today.", "We will refund the {} for you."),
    },
    "caller": {
        "answer": ("Yes.", "No.", "Last week."),
        "complain": ("My {} is broken again.", "My {} never came."),
        "thank": ("Thanks a lot.", "Thanks so much."),
    },
}
THINGS = ("kettle", "parcel", "phone", "ticket", "lamp")


def calls(count=30, seed=0):
    rng, rows = random.Random(seed), []
    for call in range(count):
        for speaker in ("agent", "caller") * 5:
            for label in rng.sample(sorted(UNITS[speaker]), rng.choice((1, 1, 2, 3))):
                text = rng.choice(UNITS[speaker][label]).format(rng.choice(THINGS))
                rows.append((f"call-{call}", speaker, text, label))
    return pd.DataFrame(rows, columns=["dialogue_id", "speaker", "text", "labels"])


def whole_turns(units):
    turn = (units["speaker"] != units["speaker"].shift()).cumsum()
    joined = {"dialogue_id": "first", "speaker": "first", "text": " ".join}
    return units.groupby(turn).agg(joined).reset_index(drop=True)


def unpunctuated(frame):
    return frame.assign(text=frame["text"].str.lower().str.replace(r"[.?]", "", regex=True))


def swapped(frame, rows=True):
    others = frame["speaker"].map({"agent": "caller", "caller": "agent"})
    return frame.assign(speaker=others.where(pd.Series(rows, frame.index), frame["speaker"]))


def anonymous(frame):
    """As a recogniser names them: not the same way in each call."""
    odd = pd.factorize(frame["dialogue_id"])[0] % 2 == 1
    names = swapped(frame, odd)["speaker"].map({"agent": "SPEAKER_00", "caller": "SPEAKER_01"})
    return frame.assign(speaker=names)
