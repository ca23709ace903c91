import importlib
import sys

import pytest


def test_without_pyspark_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    monkeypatch.delitem(sys.modules, "role_slu.spark", raising=False)
    with pytest.raises(ImportError, match=r"role-slu\[spark\]"):
        importlib.import_module("role_slu.spark")
