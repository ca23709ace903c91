"""Tables for the tests of this folder, and ways to compare what is read of them."""

import pandas as pd

from role_slu.layout import Layout, merged
from role_slu.transcripts import parse
from role_slu.transcripts.checks.preparing import checked
from role_slu.transcripts.read.origin import options_of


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


def dialogues(corpus):
    """All that a model is shown: each dialogue's speakers, texts and labels, in order."""
    found = {}
    for dialogue, *utterance in zip(
        corpus.dialogue, corpus.speaker, corpus.text, *corpus.labels.values(), strict=True
    ):
        found.setdefault(dialogue, []).append(tuple(utterance))
    return sorted(found.values(), key=repr)


CLEAN = dialogues(read(calls()))
