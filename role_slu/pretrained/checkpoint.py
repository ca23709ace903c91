"""The files of a Hugging Face model, in a folder or on the Hub."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which some checkpoints are stored)
import numpy as np
from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id
from safetensors import SafetensorError, safe_open

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path

BERT_TOKENIZERS = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"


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
        if self._is_folder():
            path = user_path(self.source) / name
            return path if path.is_file() else None
        if (cached := self._cached(name)) is None:
            return self._download(name)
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
        if self._first("tokenizer.json", "vocab.txt") == "tokenizer.json":
            return self.settings("tokenizer.json")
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
        files = [WEIGHTS]
        if self._first(WEIGHTS, SHARD_INDEX) == SHARD_INDEX:
            shards = self.settings(SHARD_INDEX).get("weight_map", {})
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

    def _first(self, *names: str) -> str | None:
        """Which of these files the model has. The cache is asked first, since offline it may not
        know that the others don't exist."""
        if not self._is_folder():
            names = tuple(sorted(names, key=lambda name: not isinstance(self._cached(name), str)))
        return next(filter(self.find, names), None)

    def _is_folder(self) -> bool:
        if user_path(self.source).exists():
            return True
        try:
            validate_repo_id(self.source)
        except ValueError:
            raise self.error("no such file or folder, and not a Hugging Face name") from None
        return False

    def _cached(self, name: str) -> object:
        """A path, None if the cache doesn't know, or its record that there is no such file."""
        return hub.try_to_load_from_cache(self.source, name)

    def _download(self, name: str) -> Path | None:
        """The Hub's client signs in, waits and retries."""
        try:
            return Path(hub.hf_hub_download(self.source, name))
        except RemoteEntryNotFoundError:
            return None
        except GatedRepoError as error:
            raise self.error(
                "the model is gated. Ask for access on its Hugging Face page, and sign in with "
                "`hf auth login` or HF_TOKEN"
            ) from error
        except RepositoryNotFoundError as error:
            raise self.error(
                "no such file or folder, and Hugging Face has no such model. If it is private, "
                "sign in with `hf auth login` or HF_TOKEN"
            ) from error
        except Exception as error:  # The types of network errors vary with the Hub's HTTP client.
            cause = error.__cause__ or error
            reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
            raise self.error(
                f"no such file or folder, and the download from Hugging Face failed ({reason})"
            ) from error
