import gzip
import os
import subprocess
import sys

import numpy as np
import pytest
from tiny_bert import tiny_bert

from role_slu.errors import InputError
from role_slu.pretrained import word_vectors

# The four words have mean (1, 1), and variances 4.5 and 0.5 along the two axes.
GLOVE = "the 4 1\n, 9 9\nhotel -2 1\n. . . 7 7\nParis 1 2\nyes 1 0\nYes 5 5\n"

CACHED = """
import socket, sys
socket.socket.connect = socket.getaddrinfo = None
from role_slu.pretrained import word_vectors
print(word_vectors("some/bert", ["hotel"], 4, 0)[0], "tensorflow" in sys.modules)
"""


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(tiny_bert(tmp_path_factory.mktemp("bert")))


def python(script, **variables):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("word2vec", f"7 2\r\n{GLOVE}".encode("utf-8-sig")),
        ("glove.txt.gz", gzip.compress(GLOVE.encode())),
    ],
    ids=["glove", "word2vec", "gzip"],
)
def test_a_text_file_gives_the_numbers_worked_out_on_paper(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    words, matrix = word_vectors(str(tmp_path / name), ["yes", "zzz", "paris", ","], 2, 1)
    assert words == ["yes", "paris", ",", "the"]
    expected = np.array([[0, -1], [0, 1], [8, 8], [3, 0]]) / np.sqrt(2.5)
    np.testing.assert_allclose(matrix, expected, atol=1e-6)


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_vectors_of_any_width_have_unit_scale(tmp_path, dim):
    (tmp_path / "vectors").write_text(GLOVE)
    _, matrix = word_vectors(str(tmp_path / "vectors"), [], dim, 10)
    assert (matrix.shape, matrix.dtype) == ((4, dim), "float32")
    assert matrix.std() == pytest.approx(1)


def test_a_word_of_several_pieces_gets_their_mean(bert):
    # Each of these is spelled letter by letter, so a##b + c##d = a##d + c##b.
    _, (ab, cd, ad, cb) = word_vectors(bert, ["ab", "cd", "ad", "cb"], 8, 0)
    np.testing.assert_allclose(ab + cd, ad + cb, atol=1e-5)
    _, (whole, *pieces) = word_vectors(bert, ["don't", "don", "'", "t"], 8, 0)
    np.testing.assert_allclose(whole, np.mean(pieces, axis=0), atol=1e-5)


def test_uncovered_words_are_left_out_and_common_words_added(bert):
    assert word_vectors(bert, ["you", "ก", "中", "you"], 8, 2)[0] == ["you", "中", "the", "is"]
    words, matrix = word_vectors(bert, ["ก"], 8, 0)
    assert (words, matrix.shape) == ([], (0, 8))


def test_a_vector_does_not_depend_on_the_other_words(bert):
    _, alone = word_vectors(bert, ["hotel"], 8, 0)
    _, among = word_vectors(bert, ["hotel", "touring", "?"], 8, 30)
    np.testing.assert_allclose(alone[0], among[0], atol=1e-5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no word vectors"),
        ("yes 1 2\nno 1\n", "line 2: found 1 value after the word, instead of 2"),
        ("yes 1 2\nno 1 nan\n", "line 2: .*NaN"),
        ("some plain prose\n", "line 1: .*'plain'"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "vectors").write_text(content)
    with pytest.raises(InputError, match=message):
        word_vectors(str(tmp_path / "vectors"), ["yes"], 2, 0)


def test_a_missing_path_or_empty_folder_names_the_way_out(tmp_path):
    with pytest.raises(InputError, match=r"no such file or folder.*--embeddings none"):
        word_vectors(str(tmp_path / "glove.txt"), ["yes"], 2, 0)
    with pytest.raises(InputError, match=r"neither tokenizer.json nor vocab.txt"):
        word_vectors(str(tmp_path), ["yes"], 2, 0)


def test_a_failed_download_names_the_way_out(tmp_path):
    error = python(CACHED, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1").stderr.splitlines()[-1]
    assert "InputError: some/bert" in error
    assert "download from Hugging Face failed" in error
    assert "--embeddings none" in error


def test_a_cached_model_needs_neither_network_nor_tensorflow(tmp_path):
    model, commit = tmp_path / "models--some--bert", "0" * 40
    tiny_bert(model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(commit)
    result = python(CACHED, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert result.stdout == "['hotel'] False\n", result.stderr
