import json
import socket
import time
from pathlib import Path

import pytest
from dovecot import JUNK
from owners import SEEN, MaildirOwner, fresh
from support import HAM, PHISH, SPAM, spamnb, write
from users import files_in, problems, settings_path, status


def age(days):
    (path,) = Path().glob("*.status.json")
    record = json.loads(path.read_text())
    record["swept"] = time.time() - days * 86_400
    record["moves"] = [[record["swept"], *moves[1:]] for moves in record["moves"]]
    path.write_text(json.dumps(record))


def test_it_tells_what_was_swept_and_moved_and_what_waits(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail")
    owner.create("Unsure")
    write(settings_path(), '[maildir.home]\npath = "~/Mail"\nunsure_folder = "Unsure"\n')
    assert "not been swept yet" in problems()["home", "stale"]["cause"]
    for raw in (PHISH.read_bytes(), fresh(HAM[0]), b"Subject: zzqx\n\nqqzzv\n"):
        owner.add("INBOX", raw)
    spamnb("maildir", "sweep", "Mail/INBOX", "--ham-cutoff", "0.001")
    spamnb("sweep")
    before = files_in(tmp_path)
    text = spamnb("status").out
    assert "1 to Junk and 1 to the unsure folder" in text and "1 unsure message" in text and "Nothing is wrong" in text
    assert files_in(tmp_path) == before

    age(8)
    assert "8 days ago" in spamnb("status", code=1).out and status(1)["accounts"][0]["moved_to_junk"] == 0
    assert list(problems()) == [("home", "stale")]
    write(tmp_path / ".config/systemd/user/spamnb-watch.service", "")
    assert "systemctl --user restart" in problems()[None, "service"]["remedy"]
    write(next(Path().glob("*.status.json")), '{"swept": ')
    assert status(1)["accounts"][0]["last_swept"] is None
    spamnb("sweep")
    assert status(1)["accounts"][0]["last_swept"]


def test_each_fault_comes_with_its_remedy(tmp_path):
    assert "spamnb setup" in problems()[None, "no_account"]["remedy"]
    assert "spamnb setup" in spamnb("sweep", code=1).err
    write(settings_path(), "[maildir.home]\npth = 1\n")
    assert "unknown key 'maildir.home.pth'" in problems()[None, "settings"]["cause"]
    write(settings_path(), 'model = "~/m"\n[maildir.home]\npath = "~/Mail"\n[imap]\nhost = "127.0.0.1"\n')
    found = problems()
    assert found.keys() == {("default", "settings"), ("home", "mailbox"), ("home", "model")}
    remedy = found["home", "model"]["remedy"]
    assert 0 < remedy.find("back") < remedy.find("spamnb restore") < remedy.find("spamnb setup --account home")

    owner = MaildirOwner(tmp_path / "Mail")
    owner.add("INBOX", HAM[0].read_bytes(), SEEN)
    owner.add(JUNK, SPAM[0].read_bytes())
    spamnb("maildir", "train", "Mail")
    assert "10" in problems()["home", "too_little_mail"]["cause"]
    spamnb("sweep", "--account", "home")
    spamnb("maildir", "sweep", "Mail", "--junk", "Nope", code=1)
    assert "no folder 'Nope'" in problems()["home", "failed"]["cause"]
    write(tmp_path / "m", "not a model")
    assert "spamnb check" in problems()["home", "model"]["remedy"]


def test_it_asks_no_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        account = f'[imap]\nhost = "127.0.0.1"\nport = {port}\nuser = "ada"\npassword_command = "echo > ran"\n'
        write(settings_path(), f'model = "redis://:hunter2@127.0.0.1:{port}"\n{account}')
        found = status(1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert [problem["kind"] for problem in found["problems"]] == ["stale"]
    assert "hunter2" not in str(found) and not Path("ran").exists()
