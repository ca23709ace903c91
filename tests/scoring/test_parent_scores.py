"""`evaluate` and `predict` in a codebook's broad tier."""

import numpy as np
import pandas as pd
from scoring_cases import corpus_of, decisions_of, evaluate, schema_of

from role_slu.inference.tables import prediction_columns
from role_slu.scoring import Predictions, in_brief
from role_slu.transcripts import Layout
from role_slu.transcripts.codebook import read_codebook

PARENTS = {"open": "ask", "closed": "ask", "rare": "ask", "fact": "tell"}
CODEBOOK = read_codebook(
    pd.DataFrame({"label": list(PARENTS), "parent": list(PARENTS.values()), "definition": ""})
)


def test_parents_score_as_if_the_table_had_been_labelled_with_them():
    random = np.random.default_rng(0)
    cells = ["open", "closed", "fact", "greet", "open;closed", "open;fact"]
    true, said = random.choice(cells, (2, 120)).tolist()
    ids = np.repeat(np.arange(12), 10).astype(str)

    def broad(cells):
        return [";".join({PARENTS.get(x, x) for x in cell.split(";")}) for cell in cells]

    found = evaluate(corpus_of(true, dialogue_id=ids), said, codebook=CODEBOOK).to_dict()
    wanted = evaluate(corpus_of(broad(true), dialogue_id=ids), broad(said)).to_dict()
    assert "parents" not in wanted
    for name in ("f1", "f1_interval", "macro_f1", "kappa", "rows"):
        assert found["parents"][name] == wanted["understanding"][name]
    assert found["parents"]["macro_f1_interval"] is None
    by_parent = found["parents"]["groups"]["labels_parent"]["labels"]
    assert by_parent == wanted["understanding"]["groups"]["labels"]["labels"]


def test_a_label_that_training_never_saw_counts_under_its_parent():
    train, table = corpus_of(["open", "fact"]), corpus_of(["rare", "fact", "new", "open"])
    evaluation = evaluate(table, ["open", "fact", "fact", "fact"], train=train, codebook=CODEBOOK)
    results = evaluation.to_dict()
    assert (results["understanding"]["f1"], results["parents"]["f1"]) == (0.25, 0.5)
    by_parent = results["parents"]["groups"]["labels_parent"]["labels"]
    assert {name: x["support"] for name, x in by_parent.items()} == {"ask": 2, "tell": 1, "new": 1}
    assert in_brief(results).splitlines()[1].startswith("Parent labels: F1 50.0")
    for shown in (str(evaluation), evaluation._repr_html_(), evaluation.to_markdown()):
        assert "Each parent: labels_parent" in shown.replace("\\", "")


def test_the_predicted_parent_comes_after_its_label():
    cells = ["open;closed", "open;fact", "greet"]
    schema = schema_of(corpus_of(cells))
    said = decisions_of(schema, cells)
    predictions, rows = Predictions(said, said, np.zeros((3, 0))), np.array([0, 1, -1, 2])
    columns = prediction_columns(predictions, rows, Layout(), schema, codebook=CODEBOOK)
    assert list(columns)[:2] == ["predicted_labels", "predicted_labels_parent"]
    assert columns["predicted_labels_parent"].tolist() == ["ask", "ask;tell", "", "greet"]
