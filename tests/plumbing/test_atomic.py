"""Outputs under kills, and beside other runs. The other runs are real processes."""

import errno
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from role_slu.errors import InputError
from role_slu.plumbing import atomic

PREAMBLE = """
import os, sys
from pathlib import Path
from role_slu.plumbing.atomic import *
path = Path(sys.argv[1])
def pause():
    print("paused", flush=True)
    sys.stdin.readline()
"""


@contextmanager
def paused_run(code, path):
    command = [sys.executable, "-c", PREAMBLE + code, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "paused\n"
        yield run


def kill(run):
    run.kill()
    run.wait()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def write(path, text="whole"):
    with atomic.replacing_file(path) as temporary:
        temporary.write_text(text)


def save(folder, text):
    with atomic.replacing_folder(folder) as temporary:
        (temporary / "weights").write_text(text)


def test_a_writable_place_passes_and_nothing_is_made(tmp_path):
    atomic.check_writable(tmp_path / "new" / "deeper" / "model")
    assert names(tmp_path) == []


def test_a_place_below_a_file_is_refused(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes is a file, so"):
        atomic.check_writable(tmp_path / "notes" / "new" / "model")


def test_a_read_only_place_is_refused_by_a_claim_too(tmp_path, monkeypatch):
    def refuse(folder):  # permissions don't stop root, who may be running this
        assert folder.parent == tmp_path
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(InputError, match="model: Read-only"), atomic.claimed(tmp_path / "model"):
        pytest.fail("the work began")


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    model = tmp_path / "model"
    with paused_run("with claimed(path):\n with claimed(path): pass\n pause()", model) as run:
        with pytest.raises(InputError, match="Another run is writing"):
            save(model, "second")
        save(tmp_path / "other", "another folder is free")
        kill(run)
    with atomic.claimed(model):
        save(model, "third")
    assert names(tmp_path) == ["model", "other"]


def test_a_claim_passes_errors_on_and_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError), atomic.claimed(tmp_path / "new" / "deeper" / "model"):
        (tmp_path / "calls.csv").read_text()
    assert names(tmp_path) == []


def test_a_killed_runs_leftovers_are_removed_and_a_live_runs_are_not(tmp_path):
    code = "with replacing_file(path) as file:\n file.write_text('theirs')\n pause()"
    (tmp_path / ".partial-results.csv").write_text("the user's own")
    with paused_run(code, tmp_path / "live.csv") as live:
        with paused_run(code, tmp_path / "killed.csv") as killed:
            kill(killed)
        write(tmp_path / "killed.csv")
        live.communicate("\n")
    assert names(tmp_path) == [".partial-results.csv", "killed.csv", "live.csv"]
    assert (tmp_path / "live.csv").read_text() == "theirs"


@pytest.mark.parametrize(("renames", "kept"), [(1, "earlier"), (2, "later"), (3, "later")])
def test_a_kill_after_any_rename_loses_no_model(tmp_path, renames, kept):
    code = f"""
rename, done = Path.rename, []
def counted(*arguments):
    done.append(rename(*arguments))
    if len(done) == {renames}: pause()
Path.rename = counted
with replacing_folder(path) as folder: (folder / "weights").write_text("later")
"""
    model = tmp_path / "model"
    save(model, "earlier")
    with paused_run(code, model) as run:
        atomic.recover(model)  # a reader leaves a live swap alone
        assert model.exists() == (renames > 1)
        kill(run)
    atomic.recover(model)
    assert (model / "weights").read_text() == kept
    save(model, "next")
    assert names(tmp_path) == ["model"]


def test_two_exports_at_once_get_versions_1_and_2(tmp_path):
    code = "with numbered_folder(path) as new:\n (new.path / 'theirs').touch()\n pause()"

    def export():
        with atomic.numbered_folder(tmp_path) as ours:
            (ours.path / "ours").touch()

    with paused_run(code, tmp_path) as run:
        (second := threading.Thread(target=export)).start()
        run.communicate("\n")
    second.join()
    assert {x: names(tmp_path / x) for x in names(tmp_path)} == {"1": ["theirs"], "2": ["ours"]}


def test_a_mount_without_locks_is_written_to(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    write(tmp_path / "out.csv")
    save(tmp_path / "model", "whole")
    assert names(tmp_path) == ["model", "out.csv"]


def test_a_name_as_long_as_any_can_be(tmp_path):
    write(tmp_path / ("n" * 255))
    assert names(tmp_path) == ["n" * 255]
