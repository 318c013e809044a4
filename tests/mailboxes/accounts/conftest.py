import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import write

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def manager(tmp_path, monkeypatch):
    """Keeps the real service managers off PATH. Call it with 'systemctl' or 'launchctl' to put a fake one there."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("cat", "sleep", "sh", "redis-server"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)

    def install(name):
        script = (HERE / "fake_manager.py").read_text()
        write(folder / name, f"#!{sys.executable}\n{script}").chmod(0o755)

    monkeypatch.setenv("PATH", str(folder))
    yield install
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((tmp_path / "service.pid").read_text()), signal.SIGTERM)


@pytest.fixture
def keyring(tmp_path, monkeypatch):
    """The file of a keyring that the commands reach through the keyring library."""
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.Keyring")
    return write(tmp_path / "keyring.json", "{}")
