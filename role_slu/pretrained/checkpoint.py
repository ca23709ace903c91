"""The files of a Hugging Face model, in a folder or on the Hub."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which some checkpoints are stored)
import numpy as np
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)
from huggingface_hub.utils import tqdm
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from role_slu.config import ENGLISH, MULTILINGUAL
from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path

BERT_TOKENIZERS = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
WEIGHTS = "model*.safetensors"  # one file, or its shards
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt", WEIGHTS]
# The models that we choose are pinned, so that a change on the Hub can't change a user's results.
REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


class _SlowBar(tqdm):
    """A progress bar that appears only if there is something to wait for."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"delay": 1})


@dataclass(frozen=True)
class Checkpoint:
    """A model's settings, tokeniser and weights.

    Attributes:
        source: A folder, or a name on the Hub.
        advice: What the user can do instead; it ends every error message.
    """

    source: str
    advice: str

    def error(self, problem: str) -> InputError:
        """Returns the error to raise for a problem with this model."""
        return InputError(f"{self.source}: {problem}. {self.advice}")

    @cached_property
    def folder(self) -> Path:
        """The model's folder. The Hub is asked only for a model that is not in the local cache."""
        if user_path(self.source).exists():
            return user_path(self.source)
        fetch = partial(
            hub.snapshot_download,
            self.source,
            revision=REVISIONS.get(self.source),
            allow_patterns=FILES,
            tqdm_class=_SlowBar,
        )
        try:
            with suppress(LocalEntryNotFoundError):
                if _is_whole(cached := Path(fetch(local_files_only=True))):
                    return cached
            return Path(fetch())
        except HFValidationError:
            raise self.error("no such file or folder, and it isn't a Hugging Face name") from None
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

    def settings(self, name: str) -> dict[str, Any]:
        """Returns a JSON file's content, or an empty dict if the model has no such file."""
        path = self.folder / name
        try:
            content = json.loads(path.read_bytes()) if path.is_file() else {}
        except (OSError, ValueError) as error:
            raise self.error(f"{name} can't be read as JSON ({error})") from error
        if not isinstance(content, dict):
            raise self.error(f"{name} doesn't hold a JSON object")
        return content

    def tokenizer(self) -> Any:
        """Returns the `tokenizers` library's tokeniser, set to neither pad nor cut."""
        description = self.tokenizer_settings | {"padding": None, "truncation": None}
        try:
            tokenizer = Tokenizer.from_str(json.dumps(description))
            # From tokenizers 1.0, only a compiled one encodes.
            return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # The library raises no narrower type.
            raise self.error(f"its tokeniser can't be read ({error})") from error

    @cached_property
    def tokenizer_settings(self) -> dict[str, Any]:
        """The content of tokenizer.json. For older BERT models, it is made from vocab.txt."""
        if description := self.settings("tokenizer.json"):
            return description
        if not (path := self.folder / "vocab.txt").is_file():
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
        """Returns the weights whose names end in one of `endings`, as float32."""
        if not (paths := sorted(self.folder.glob(WEIGHTS))):
            raise self.error("found no model.safetensors; weights are read only from such files")
        tensors = {}
        for path in paths:
            try:
                with safe_open(path, framework="np") as file:
                    for key in file.keys():  # noqa: SIM118
                        if key.endswith(endings):
                            tensors[key] = file.get_tensor(key).astype("float32", copy=False)
            except (OSError, SafetensorError) as error:
                raise self.error(f"{path.name} is damaged ({error})") from error
        return tensors


def _is_whole(folder: Path) -> bool:
    """Returns whether the cache has every needed file. A stopped download may have left some."""
    needed = (["config.json"], ["tokenizer.json", "vocab.txt"], [WEIGHTS])
    return all(any(any(folder.glob(name)) for name in names) for names in needed)
