"""Models by name, with a stand-in for the Hub's client."""

import huggingface_hub
import pytest
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from safetensors.numpy import load_file, save_file
from tiny_bert import tiny_bert

from role_slu.errors import InputError
from role_slu.pretrained.checkpoint import Checkpoint


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (GatedRepoError, "is gated.*hf auth login"),
        (RepositoryNotFoundError, "has no such model"),
        (TimeoutError, "download from Hugging Face failed.*TimeoutError"),
    ],
)
def test_a_refusal_names_its_cause(monkeypatch, failure, message):
    def refuse(*_, **__):
        raise failure.__new__(failure)  # the Hub's own errors would need a response

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(InputError, match=f"^some/bert: .*{message}.*Try another"):
        Checkpoint("some/bert", "Try another.").tensors()


def test_a_sharded_model_is_read_whole(tmp_path):
    weights = load_file(tiny_bert(tmp_path) / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    for shard in range(2):
        part = dict(list(weights.items())[shard::2])
        save_file(part, tmp_path / f"model-0000{shard + 1}-of-00002.safetensors")
    assert Checkpoint(str(tmp_path), "").tensors().keys() == weights.keys()
