"""What counts as a number, an id or an email address. The patterns are RE2's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.words import UNSPACED

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
CHINESE_DIGITS = "零一二三四五六七八九"

LETTER = rf"(?:[^\PL{UNSPACED}]|\pM)"
# Letters and digits, which marks may join, with a digit or an @ among them: AB-12, jo.ann@x.org.
_CODE = rf"(?:{LETTER}+[._+'%-]*)*(?:\(\pN+\)|\+?\pN|@{LETTER})(?:[._+@/:,-]?(?:{LETTER}|\pN))*"
_NUMBER_WORD = (
    f"(?i:{'|'.join(DIGIT_WORDS)}|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)
_PAUSE = r"[ ,.-]+(?:(?i:and|oh|double|triple|uh|um|er|erm)[ ,.-]+)*"  # in a dictated number
# A card's groups are one number, and so are digits among number words.
_WRITTEN = rf"(?:\b{_NUMBER_WORD}{_PAUSE})*{_CODE}(?:[ ,./-]{{0,3}}{_CODE}|{_PAUSE}{_NUMBER_WORD})*"
_SPELLED = rf"\b{_NUMBER_WORD}(?:{_PAUSE}{_NUMBER_WORD})+"
_CHINESE = f"[{CHINESE_DIGITS}幺十百千万]{{3,}}"
IDENTIFIER = f"{_WRITTEN}|{_SPELLED}|{_CHINESE}"


def without_identifiers(texts: np.ndarray) -> np.ndarray:
    """Each text with `0` in place of each identifier, so that its hash says nothing of them."""
    masked = pc.replace_substring_regex(pa.array(texts, pa.large_string()), IDENTIFIER, "0")
    return masked.to_numpy(zero_copy_only=False)
