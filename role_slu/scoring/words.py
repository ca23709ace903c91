"""What scoring takes for a word, in any script."""

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: written without spaces, so read by character.
UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff"
_PUNCTUATION = r"!-&(-/:-@\[-`{-~\xa1\xbf\u060c\u061f\u0964\u2010-\u205e\uff01-\uff0f\uff1a-\uff1f"
# A word or one mark. Not `\w`, which would cut Indic words at every vowel sign.
TOKEN = rf"[^\s{UNSPACED}{_PUNCTUATION}]+|\S"
