"""A codebook's broad tier."""

import numpy as np
import pandas as pd
import pytest

from role_slu import Config, InputError
from role_slu.transcripts.codebook import Parents, fine_entries, named_definitions, read_codebook
from role_slu.transcripts.group import Group
from role_slu.transcripts.schema import Schema


def codebook(*rows):
    """Each row is `label parent role column`, with a dash for a blank."""
    cells = [(row.replace("-", "").split(" ") + [""] * 3)[:4] for row in rows]
    table = pd.DataFrame(cells, columns=["Label", "Parent code", "role", "column"])
    return read_codebook(table.assign(definition="A meaning."))


def schema(**groups):
    made = (Group(name, tuple(x.split()), "some", (True,)) for name, x in groups.items())
    return Schema(("agent",), False, tuple(made))


def test_each_label_has_one_parent_however_it_is_spelled():
    codes = codebook("Question", "open question", "closed QUESTION", "simple reflect", "greet")
    parents = Parents(codes, schema(act="CLOSED greet open simple stray", topic="food"))
    assert list(parents.groups) == ["act"]
    assert parents.groups["act"].name == "act_parent"
    assert parents.groups["act"].labels == ("greet", "Question", "reflect", "stray")
    assert parents.members.sum(axis=1).tolist() == [1, 1, 1, 1, 1, 0]
    chosen = np.array([[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 0, 0], [0] * 6], bool)
    cells = parents.schema.cells(parents.roll_up(chosen), ";")
    assert cells["act_parent"].tolist() == ["Question", "greet;reflect", ""]


def test_a_parent_that_coders_used_as_a_label_stands_for_itself():
    parents = Parents(codebook("open question", "closed question"), schema(act="open Question"))
    assert parents.groups["act"].labels == ("Question",)
    assert parents.of("act", ["closed", "question", "new"]) == ("Question", "Question", "new")


def test_coders_choose_fine_codes():
    def offered(*rows):
        return [(code["label"], code["role"]) for code in fine_entries(codebook(*rows))]

    assert offered("ask", "open ask", "greet") == [("open", ""), ("greet", "")]
    assert offered("ask ask", "open ask") == [("ask", ""), ("open", "")]
    assert offered("ask - a", "open ask a", "ask - b") == [("open", "a"), ("ask", "b")]


def test_each_label_column_has_its_own_parents():
    codes = codebook("other rest - move", "other small - reply", "other general", "yes agree - old")
    parents = Parents(codes, schema(move="other", reply="other yes", topic="other"))
    found = {name: group.labels for name, group in parents.groups.items()}
    assert found == {"move": ("rest",), "reply": ("agree", "small"), "topic": ("general",)}


def test_a_label_column_that_is_trained_keeps_its_name():
    assert not Parents(codebook("open ask"), schema(act="open", act_parent="ask")).groups


def test_a_third_tier_and_other_columns_get_one_note(tmp_path, capsys):
    path = tmp_path / "codes.csv"
    path.write_text("label,definition,parent,example\nopen,How?,ask,Why?\nask,Any,elicit,\n")
    config = Config(codebook=path).remembered().adjusted(None)
    notes = capsys.readouterr().err
    assert notes.count("nothing is read from 'example'") == notes.count("the tier above 'ask'") == 1
    assert Parents(config.codebook, schema(act="ask open")).groups["act"].labels == ("ask",)
    assert named_definitions(config.codebook)[0] == ("open (under ask)", "How?")


def test_codes_that_were_saved_without_parents_have_none():
    saved = [{"label": "ask", "definition": "", "role": "", "column": ""}]
    parents = Parents(Config(codebook=saved).codebook, schema(act="Ask"))
    assert not parents.groups
    assert parents.roll_up(np.ones((2, 1), bool)).shape == (2, 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a b", "b c", "c a", "d a"], "are each other's parents"),
        (["a b", "a c"], "rows for 'a' with different parents"),
        (["a b agent", "a - caller"], "its own name or `column`"),
    ],
)
def test_parents_that_contradict_each_other_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        codebook(*rows)
