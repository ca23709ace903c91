"""What `check` says of labels that follow from another column, or from the role."""

import numpy as np
import pytest
from commands import succeeds
from small_tables import KEEP, calls, read

from role_slu.transcripts.checks.doubtful_labels import tier_advice

PARENTS = {"open": "question", "closed": "question", "simple": "reflection", "deep": "reflection"}


def tiered():
    fine = np.random.default_rng(0).choice(list(PARENTS), 200)
    return calls(20).assign(fine=fine, broad=[PARENTS[label] for label in fine])


def test_check_advises_a_parent_despite_a_slip(tmp_path):
    frame = tiered()
    frame.loc[frame["fine"].eq("open").idxmax(), "broad"] = "reflection"
    frame.to_csv(tmp_path / "calls.csv", index=False)
    out = succeeds(
        "check", *KEEP, tmp_path / "calls.csv", "--labels", "broad", "--labels", "fine"
    ).out
    assert out.count("decides") == 1 and "only --labels fine, and a --codebook" in out


@pytest.mark.parametrize(
    "other",
    [["a", "b"] * 100, ["usual"] * 197 + ["rare"] * 3, [f"note {row}" for row in range(200)]],
    ids=["unrelated", "hardly varies", "never repeats"],
)
def test_other_columns_get_no_advice(other):
    assert not tier_advice(read(tiered().assign(other=other), labels=["fine", "other"]))


def test_check_says_which_labels_a_role_never_has(tmp_path):
    calls(40).to_csv(tmp_path / "calls.csv", index=False)
    out = succeeds("check", *KEEP, tmp_path / "calls.csv").out
    assert "For agent: exactly one a row; never inform" in out
