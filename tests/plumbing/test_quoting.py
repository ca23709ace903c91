import subprocess

import pytest

from role_slu.plumbing import quoting
from role_slu.plumbing.quoting import command, quoted

ORDINARY = {
    "turn": "turn",
    "教师": "教师",
    "Teacher Tag": '"Teacher Tag"',
    "O'Neil=agent": '"O\'Neil=agent"',
    "a,b": '"a,b"',
    "*=student": '"*=student"',
    "<br>": '"<br>"',
    r"\n": r'"\n"',
    r"C:\calls\a.csv": r'"C:\calls\a.csv"',
    "{time} | {speaker}: {text}": '"{time} | {speaker}: {text}"',
    "": '""',
}


@pytest.mark.parametrize("windows", [False, True])
def test_ordinary_words_are_written_alike_on_every_system(monkeypatch, windows):
    monkeypatch.setattr(quoting, "WINDOWS", windows)
    assert {word: quoted(word) for word in ORDINARY} == ORDINARY


def test_sh_gives_every_word_back():
    words = [*ORDINARY, "$HOME", "`id`", 'say "no"', "why!", "calls\\", r"\\server\share", "a\nb"]
    echoed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {command(words)}"], text=True)
    assert echoed.split("\0")[:-1] == words


def test_on_windows_nothing_is_expanded_and_a_last_backslash_is_kept(monkeypatch):
    monkeypatch.setattr(quoting, "WINDOWS", True)
    assert command(["$cost", "my calls\\"]) == '"`$cost" "my calls\\\\"'
