"""Models by name, with a stand-in for the Hub's client."""

import huggingface_hub
import pytest
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from safetensors.numpy import load_file, save_file
from tiny_bert import tiny_bert

from role_slu.config import ENGLISH
from role_slu.errors import InputError
from role_slu.pretrained.checkpoint import REVISIONS, Checkpoint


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


@pytest.mark.parametrize("lacking", [None, "model.safetensors"])
def test_the_hub_is_asked_only_for_what_the_cache_lacks(tmp_path, monkeypatch, lacking):
    snapshot = tmp_path / f"models--{ENGLISH.replace('/', '--')}" / "snapshots" / REVISIONS[ENGLISH]
    snapshot.mkdir(parents=True)
    tiny_bert(snapshot)
    if lacking:
        (snapshot / lacking).unlink()
    from_cache, asked = huggingface_hub.snapshot_download, []

    def download(name, local_files_only=False, **options):
        if not local_files_only:
            asked.append(options["revision"])
        return from_cache(name, local_files_only=True, cache_dir=tmp_path, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert Checkpoint(ENGLISH, "").folder.samefile(snapshot)
    assert asked == ([REVISIONS[ENGLISH]] if lacking else [])


def test_a_sharded_model_is_read_whole(tmp_path):
    weights = load_file(tiny_bert(tmp_path) / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    for shard in range(2):
        part = dict(list(weights.items())[shard::2])
        save_file(part, tmp_path / f"model-0000{shard + 1}-of-00002.safetensors")
    assert Checkpoint(str(tmp_path), "").tensors().keys() == weights.keys()
