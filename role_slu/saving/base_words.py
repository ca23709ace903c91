"""The packaged base model's vocabulary, read without TensorFlow."""

import json
from zipfile import ZipFile

from role_slu.saving.folder import BASE, MODEL_FILE


def base_vocabulary() -> list[str]:
    """Its words, or for the rarest of them their hashes, as its tokeniser stores them."""
    with ZipFile(BASE / MODEL_FILE) as archive:
        saved = json.loads(archive.read("config.json"))["config"]["layers"]
    (vocabulary,) = (x["config"]["vocabulary"] for x in saved if x["name"] == "tokenizer")
    return vocabulary
