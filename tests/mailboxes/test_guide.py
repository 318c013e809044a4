"""docs/mailbox.md, as written."""

import os
import plistlib
import re
import subprocess

import pytest
from owners import SEEN, MaildirOwner, fresh
from support import BIN, HAM, PHISH, ROOT, SPAM, code_blocks, run, wait_until


def test_train_and_sweep(tmp_path):
    owner = MaildirOwner(tmp_path / "Mail", junk="Junk")
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add("Junk", spam.read_bytes())
    owner.add("INBOX", PHISH.read_bytes())
    commands = code_blocks("docs/mailbox.md", "Train and sweep")[0]
    done = run("sh", "-ec", commands, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"})
    assert "moved to Junk" in done.out.splitlines()[-1] and PHISH.read_bytes() in owner.texts("Junk")


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_the_service_files_commands_sweep(tmp_path, model, manager):
    owner = MaildirOwner(tmp_path / "Mail", junk="Junk")
    (tmp_path / "spamnb-env").symlink_to(BIN.parent)
    (tmp_path / "Library/Logs").mkdir(parents=True)
    if manager == "systemd":
        unit = (ROOT / "docs/mailbox/spamnb-sweep.service").read_text()
        command = re.search("ExecStart=(.*)", unit)[1].replace("%h", str(tmp_path)).split()
    else:
        command = plistlib.loads((ROOT / "docs/mailbox/spamnb.sweep.plist").read_bytes())["ProgramArguments"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            owner.add("INBOX", fresh(PHISH))
            wait_until(lambda: owner.files("Junk"))
        finally:
            process.terminate()
    assert process.returncode == 0
