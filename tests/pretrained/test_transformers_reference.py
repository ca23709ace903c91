"""Compares tokens and vectors with the transformers library's. Needs the `reference` extra."""

import random

import numpy as np
import pytest
import tensorflow as tf
from tiny_bert import VOCABULARY, tiny_bert

from role_slu.pretrained import word_vectors
from role_slu.pretrained.transformer import load_transformer

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 48
TEXTS = [
    "",
    "Okay.",
    "I don't know; is the Merlion (near Marina Bay) open 24/7 for $5.50?",
    "Crème brûlée in İstanbul, Straße, ΟΔΟΣ, Москва й ё",
    "新加坡的中文 ひらがなとカタカナ 한국어 สวัสดีครับ नमस्ते مَرْحَبًا",
    "“Quoted” — dash… ¿qué? a+b=c ^_^ `x` ~ € © ½ ﬁne 😀 ok👍",
    "tab\tline\nnull\x00zero\u200bwidth\u00a0space\u2028next\x85soft\u00adhyphen\ufffd",
    "antidisestablishmentarianism " + "x" * 100,
    "x" * 101 + " thank you",
    "where is the tourist hotel " * 30,
]


def assert_matches(source):
    reference = transformers.AutoTokenizer.from_pretrained(source)
    batch = reference(
        TEXTS, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )
    ids, mask = batch["input_ids"], batch["attention_mask"]
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(source)
        states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    expected = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    tokenizer, encoder = load_transformer(source, MAX_TOKENS)
    ours = tokenizer(tf.constant(TEXTS))
    np.testing.assert_array_equal(tf.RaggedTensor.from_row_lengths(*ours).to_tensor(), ids.numpy())
    np.testing.assert_allclose(encoder(*ours), expected.numpy(), atol=2e-5)


def test_minilm_matches():
    assert_matches(MINILM)


def test_a_bert_with_only_a_vocabulary_file_matches(tmp_path):
    assert_matches(str(tiny_bert(tmp_path)))


def test_a_cased_distilbert_with_a_task_head_matches(tmp_path):
    vocabulary = tiny_bert(tmp_path / "bert")
    tokenizer = transformers.DistilBertTokenizer.from_pretrained(vocabulary, do_lower_case=False)
    tokenizer.save_pretrained(tmp_path)
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(
        vocab_size=len(VOCABULARY), dim=16, n_layers=2, n_heads=4, hidden_dim=24
    )
    model = transformers.DistilBertForSequenceClassification(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    model.save_pretrained(tmp_path)
    assert_matches(str(tmp_path))


def test_minilm_tokens_match_on_random_mixtures_of_scripts():
    generator = random.Random(0)
    alphabet = "".join(TEXTS[:7])
    texts = ["".join(generator.choices(alphabet, k=generator.randrange(40))) for _ in range(2000)]
    reference = transformers.AutoTokenizer.from_pretrained(MINILM)
    expected = reference(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
    ours = load_transformer(MINILM, MAX_TOKENS)[0](tf.constant(texts))
    assert tf.RaggedTensor.from_row_lengths(*ours).to_list() == expected


def test_minilm_word_vectors_keep_meaning():
    words, matrix = word_vectors(MINILM, ["hotel", "hotels", "train", "trains"], 96, common=2000)
    assert len(words) == 2004
    assert matrix.std() == pytest.approx(1, abs=0.15)
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    nearest = np.argsort(-unit[:4] @ unit.T)[:, 1]
    assert nearest.tolist() == [1, 0, 3, 2]
