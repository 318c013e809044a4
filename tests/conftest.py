import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT, SAMPLE, absent, run, spamnb

from spamnb import Classifier

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


def _isolate(patch, home):
    for name in [name for name in os.environ if name.startswith(("SPAMNB_", "XDG_", "BOGOFILTER_"))]:
        patch.delenv(name)
    patch.setenv("HOME", str(home))
    patch.chdir(home)


@pytest.fixture(autouse=True, scope="session")
def _isolated_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the user's own model or settings."""
    _isolate(monkeypatch, tmp_path)


@pytest.fixture(scope="session")
def sample_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "model.joblib"
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--model", path)
    return path


@pytest.fixture(scope="session")
def classifier(sample_model):
    return Classifier.load(sample_model)


@pytest.fixture
def model(sample_model, tmp_path, monkeypatch):
    """A copy of the sample's model, which commands find through the environment."""
    path = Path(shutil.copy(sample_model, tmp_path / "model.joblib"))
    monkeypatch.setenv("SPAMNB_MODEL", str(path))
    return path


@pytest.fixture
def public_folder():
    """Mail servers drop root, and then cannot enter pytest's private folders."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """Public mail, from archives kept beside the checkout."""
    archives = sorted((ROOT.parent / "shared" / "corpora").glob("*.tar.xz")) or absent("../shared/corpora")
    folder = tmp_path_factory.mktemp("corpora")
    for archive in archives:
        run("tar", "-xf", archive, "-C", folder)
    return folder
