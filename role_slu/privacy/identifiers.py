"""What counts as a number, an id, an email address or a name that is spelled out."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.words import UNSPACED

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
CHINESE_DIGITS = "零一二三四五六七八九"

# These patterns are RE2's.
LETTER = rf"(?:[^\PL{UNSPACED}]|\pM)"
# Letters and digits, which marks may join, with a digit or an @ among them: AB-12, jo.ann@x.org.
_CODE = rf"(?:{LETTER}+[._+'%-]*)*(?:\(\pN+\)|\+?\pN|@{LETTER})(?:[._+@/:,-]?(?:{LETTER}|\pN))*"
_NUMBER_WORD = (
    f"(?i:{'|'.join(DIGIT_WORDS)}|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)
_CHINESE_DIGIT = f"[{CHINESE_DIGITS}幺两十百千万]"
# A space or punctuation: ASCII, typographic, Arabic or Chinese. Unicode's classes are much slower.
_GAP = r"[\s[:punct:]\xa0\xb7\x{2000}-\x{206f}\x{60c}"
_GAP += r"\x{3000}-\x{3002}\x{ff01}-\x{ff0f}\x{ff1a}-\x{ff1f}]"
_PAUSE = rf"{_GAP}+(?:(?i:and|oh|double|triple|uh|um|er|erm){_GAP}+)*"  # in a dictated number
# A card's groups are one number, and so are digits among number words.
_BEFORE = rf"\b{_NUMBER_WORD}{_PAUSE}|{_CHINESE_DIGIT}{_GAP}*"
_AFTER = rf"(?:{_PAUSE})?{_CODE}|{_PAUSE}{_NUMBER_WORD}|{_GAP}*{_CHINESE_DIGIT}"
_WRITTEN = rf"(?:{_BEFORE})*{_CODE}(?:{_AFTER})*"
_IN_WORDS = rf"\b{_NUMBER_WORD}(?:{_PAUSE}{_NUMBER_WORD})+"
_IN_CHINESE = rf"{_CHINESE_DIGIT}(?:{_GAP}*{_CHINESE_DIGIT}){{2,}}"
IDENTIFIER = f"{_WRITTEN}|{_IN_WORDS}|{_IN_CHINESE}"

# Three or more letters that each stand alone, in the Latin, Greek or Cyrillic alphabet. RE2 can't
# look at a letter's neighbours, so this pattern is Python's.
_ALPHABET = r"[^\W\d_\u0530-\U0010ffff]"
_LONE_LETTER = rf"(?<!{_ALPHABET})(?<!\w['\u2019]){_ALPHABET}(?!{_ALPHABET}|['\u2019]\w)"
SPELLED_OUT = re.compile(rf"({_LONE_LETTER}(?:\W+(?:(?i:double)\W+)?{_LONE_LETTER}){{2,}})")


def without_identifiers(texts: np.ndarray) -> np.ndarray:
    """Each text with `0` in place of each identifier, so that its hash says nothing of them."""
    masked = pc.replace_substring_regex(pa.array(texts, pa.large_string()), IDENTIFIER, "0")
    return masked.to_numpy(zero_copy_only=False)
