"""The files of a Hugging Face model, in a folder or on the Hub."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which some checkpoints are stored)
import numpy as np
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from huggingface_hub.utils import validate_repo_id
from safetensors import SafetensorError, safe_open

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path

BERT_TOKENIZERS = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")


@dataclass(frozen=True)
class Checkpoint:
    """A model whose files are fetched one by one, and only when the cache lacks them.

    Attributes:
        source: A folder, or a name on the Hub.
        advice: What the user can do instead; it ends every error message.
    """

    source: str
    advice: str

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.source}: {problem}. {self.advice}")

    def find(self, name: str) -> Path | None:
        """The local path of one of the model's files, or None if it has no such file."""
        folder = user_path(self.source)
        if folder.exists():
            return folder / name if (folder / name).is_file() else None
        try:
            validate_repo_id(self.source)
        except ValueError:
            raise self.error("no such file or folder, and not a Hugging Face name") from None
        cached = hub.try_to_load_from_cache(self.source, name)
        if cached is None:
            return self._download(name)
        # Anything but a path is the cache's record that the model has no such file.
        return Path(cached) if isinstance(cached, str) else None

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file's content; empty if the model has no such file."""
        path = self.find(name)
        try:
            content = json.loads(path.read_bytes()) if path else {}
        except (OSError, ValueError) as error:
            raise self.error(f"{name} can't be read as JSON ({error})") from error
        if not isinstance(content, dict):
            raise self.error(f"{name} doesn't hold a JSON object")
        return content

    def tokenizer(self) -> dict[str, Any]:
        """The tokeniser in the layout of tokenizer.json, which older BERT models lack."""
        if description := self.settings("tokenizer.json"):
            return description
        if not (path := self.find("vocab.txt")):
            raise self.error("found neither tokenizer.json nor vocab.txt")
        options = self.settings("tokenizer_config.json")
        kind = options.get("tokenizer_class") or "BertTokenizer"
        if not kind.startswith(BERT_TOKENIZERS):
            raise self.error(f"its tokeniser, {kind}, is not supported without a tokenizer.json")
        tokens = path.read_text("utf-8", errors="replace").removesuffix("\n").split("\n")
        return {
            "version": "1.0",
            "normalizer": {
                "type": "BertNormalizer",
                "clean_text": True,
                "handle_chinese_chars": options.get("tokenize_chinese_chars", True),
                "strip_accents": options.get("strip_accents"),
                "lowercase": options.get("do_lower_case", True),
            },
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {
                "type": "WordPiece",
                "vocab": {token: index for index, token in enumerate(tokens)},
                "unk_token": "[UNK]",
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100,
            },
        }

    def tensors(self, endings: tuple[str, ...] = ("",)) -> dict[str, np.ndarray]:
        """The weights whose names end in one of `endings`, as float32."""
        files = ["model.safetensors"]
        if not self.find(files[0]):
            shards = self.settings("model.safetensors.index.json").get("weight_map", {})
            files = sorted({shards[key] for key in shards if key.endswith(endings)}) or files
        tensors = {}
        for name in files:
            if not (path := self.find(name)):
                raise self.error(f"found no {name}; weights are read only from safetensors files")
            try:
                with safe_open(path, framework="np") as file:
                    for key in file.keys():  # noqa: SIM118
                        if key.endswith(endings):
                            tensors[key] = file.get_tensor(key).astype("float32", copy=False)
            except (OSError, SafetensorError) as error:
                raise self.error(f"{name} is damaged ({error})") from error
        return tensors

    def _download(self, name: str) -> Path | None:
        try:
            self._check_reachable()
            return Path(hub.hf_hub_download(self.source, name))
        except Exception as error:  # The types of network errors vary with the Hub's HTTP client.
            uncached = isinstance(error, LocalEntryNotFoundError)
            if isinstance(error, EntryNotFoundError) and not uncached:
                return None
            reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise self.error(
                f"no such file or folder, and the download from Hugging Face failed ({reason})"
            ) from error

    def _check_reachable(self) -> None:
        """Fails at once without a network, where a download would retry for a long time."""
        url = hub.hf_hub_url(self.source, "config.json")
        with contextlib.suppress(EntryNotFoundError):
            hub.get_hf_file_metadata(url, timeout=HF_HUB_ETAG_TIMEOUT)
