"""Tables for the tests of this folder, and ways to compare what is read of them."""

import re

import pandas as pd
import pytest

from role_slu import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts import parse
from role_slu.transcripts.origin import options_of
from role_slu.transcripts.preparing import checked

# For `check`, since the labels of `calls` depend on the numbers in its texts.
KEEP = ("--rare-words", "keep")


def calls(count=8, length=10, word="words"):
    return pd.DataFrame(
        {
            "dialogue_id": f"call {call}",
            "speaker": ("agent", "caller")[turn % 2],
            "text": f"{word} of {call} turn {turn}",
            "labels": ("ask", "inform")[turn % 2],
        }
        for call in range(count)
        for turn in range(length)
    )


def turns(frame):
    """Each row's number in its dialogue, from 1."""
    return frame.groupby("dialogue_id").cumcount() + 1


def layout_of(frame, **options):
    return merged(Layout(), options_of(frame), options)


def read(frame, **options):
    return parse(frame, layout_of(frame, **options), need_labels=False)


def trained(frame, **options):
    """The corpus and schema, if nothing stops training."""
    corpus, _, schema = checked(frame, None, layout_of(frame, **options))
    return corpus, schema


def first_advice(frame, **options):
    """The first run of options that training's stop says to use, as arguments for Python."""
    with pytest.raises(InputError) as stop:
        trained(frame, **options)
    option = (
        r'--([a-z-]+)(?: "([^"]*)"| (?!(?:if|to|for|or|with)\b)(?!--)([^\s,]*[^\s,.]|\S(?=,)))?'
    )
    advice = re.search(rf"(?:[Uu]se|Try) ((?:{option} ?)+)", str(stop.value))
    found = {}
    for name, quoted, bare in re.findall(option, advice[1]):
        found.setdefault(name.replace("-", "_"), []).append(quoted or bare or True)
    return options | {name: x if len(x) > 1 else x[0] for name, x in found.items()}


def advised(frame, **options):
    """What training reads when the first advice of its stop is followed."""
    return dialogues(trained(frame, **first_advice(frame, **options))[0])


def dialogues(corpus):
    """All that a model is shown: each dialogue's speakers, texts and labels, in order."""
    found = {}
    for dialogue, *utterance in zip(
        corpus.dialogue, corpus.speaker, corpus.text, *corpus.labels.values(), strict=True
    ):
        found.setdefault(dialogue, []).append(tuple(utterance))
    return sorted(found.values(), key=repr)


CLEAN = dialogues(read(calls()))
