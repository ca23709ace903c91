"""A run that fails or is stopped loses nothing."""

import errno
import shutil
import signal

import keras
import pytest
from commands import contents, refusal, run, succeeds, training
from tiny_models import eagerly, same_weights, transcript

from role_slu import Tagger
from role_slu.training.backup import Backup

pytestmark = pytest.mark.slow


@pytest.fixture
def earlier(project, tmp_path):
    return shutil.copytree(project / "model", tmp_path / "model")


def disk_full(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_an_interrupted_run_keeps_the_earlier_model_and_resumes_to_the_same_weights(
    project, earlier, monkeypatch
):
    def save_then_stop(self, epoch, logs=None):
        save(self, epoch, logs)
        if epoch == 1:
            raise KeyboardInterrupt

    save, before, command = Backup.on_epoch_end, contents(earlier), training(project, earlier)
    with monkeypatch.context() as patch:
        patch.setattr(Backup, "on_epoch_end", save_then_stop)
        patch.setattr("role_slu.training.backup.SECONDS_APART", 0)
        assert run(*command).code == 130
    assert contents(earlier) == before
    assert "other data, settings" in refusal(*command, "--resume", "--seed", 1)

    notes = succeeds(*command, "--resume").err
    assert "Resuming after epoch 2" in notes and "Epoch 3/" in notes and "Epoch 2/" not in notes
    resumed, whole = Tagger.load(earlier), Tagger.load(project / "model")
    assert resumed.history == whole.history
    assert same_weights(resumed, whole)
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_damaged_backup_is_refused(project, tmp_path):
    (tmp_path / "m.backup.npz").write_text("half a file")
    assert "m.backup.npz is damaged" in refusal(*training(project, tmp_path / "m"), "--resume")


def test_a_full_disk_keeps_the_earlier_model_and_the_training(project, earlier, monkeypatch):
    path, before = earlier.with_name("calls.csv"), contents(earlier)
    transcript().to_csv(path, index=False)
    command = "train", path, "--config", project / "settings.json", "--epochs", 1, "-o", earlier
    with eagerly():
        with monkeypatch.context() as patch:
            patch.setattr("role_slu.saving.contents.model_card", disk_full)
            assert "Free some space" in refusal(*command)
        assert contents(earlier) == before
        assert not list(earlier.parent.glob(".*"))
        assert "Epoch" not in succeeds(*command, "--resume").err
    assert Tagger.load(earlier).config.epochs == 1


def test_an_export_that_fails_or_is_killed_leaves_no_version(project, tmp_path, monkeypatch):
    def killed(*arguments):
        signal.raise_signal(signal.SIGTERM)

    (tmp_path / "1").mkdir()
    (tmp_path / "1/saved_model.pb").write_text("an earlier version")
    before, archive = contents(tmp_path), type(keras.export.ExportArchive())
    monkeypatch.setattr(archive, "track", disk_full)
    assert "Free some space" in refusal("export", project / "model", tmp_path)
    monkeypatch.setattr(archive, "track", killed)
    with pytest.raises(SystemExit, match="143"):
        run("export", project / "model", tmp_path)
    assert contents(tmp_path) == before
