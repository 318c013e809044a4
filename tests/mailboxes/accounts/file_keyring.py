"""A backend for the keyring library, in ~/keyring.json."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend


class Keyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        return self._read().get(f"{service} {username}")

    def set_password(self, service, username, password):
        self._write(self._read() | {f"{service} {username}": password})

    def delete_password(self, service, username):
        self._write({key: value for key, value in self._read().items() if key != f"{service} {username}"})

    def _read(self):
        return json.loads((Path.home() / "keyring.json").read_text())

    def _write(self, passwords):
        (Path.home() / "keyring.json").write_text(json.dumps(passwords))
