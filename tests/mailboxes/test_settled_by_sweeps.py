"""One correction settles it, in a mailbox that is swept."""

import pytest
import settled
from dovecot import JUNK
from owners import SEEN, MaildirOwner, fresh
from settled import ME, REDIRECTED, STORIES, TO_BO, letter, protected, store_as_release_0_2_0
from support import HAM

from spamnb.cli.main import main
from spamnb.engine.overrides import correspondents

_VERDICTS = {"INBOX": "ham", "Unsure": "unsure", JUNK: "spam"}


class User:
    def __init__(self, owner):
        self.owner = owner
        for folder in ("Sent", "Unsure"):
            owner.create(folder)
        self.sweep()

    def sweep(self):
        self.said = self.owner.sweep("--spam-cutoff", "0", "--unsure-folder", "Unsure")

    def receive(self, raw):
        self.owner.add("INBOX", raw)
        self.sweep()
        return _VERDICTS[self._folder_of(raw)]

    def teach(self, raw, label):
        self.owner.drag(raw, self._folder_of(raw), "INBOX" if label == "ham" else JUNK)
        self.sweep()

    def send(self, raw):
        self.owner.add("Sent", raw, SEEN)

    def restart(self):
        """Each sweep reads the settings."""

    def _folder_of(self, raw):
        (folder,) = [folder for folder in _VERDICTS if raw in self.owner.texts(folder)]
        return folder


@pytest.mark.parametrize("story", STORIES)
def test_in_a_maildir(model, story):
    story(User(MaildirOwner("Mail")))


def test_over_imap(account, model):
    user = User(account)
    settled.a_rescue_protects_the_sender(user)
    settled.a_bounce_of_sent_mail_is_ham(user)


def test_a_rescue_counts_though_the_model_would_no_longer_junk_it(model):
    owner, junked, marked = MaildirOwner("Mail"), fresh(HAM[0]), fresh(HAM[1])
    owner.sweep()
    owner.add("INBOX", junked)
    owner.sweep("--spam-cutoff", "0")
    owner.drag(junked, JUNK, "INBOX")
    # Some mail apps mark all that they think is good, which is no rescue.
    owner.add("INBOX", marked, b"$NotJunk")
    assert "Learned 1 correction" in owner.sweep()
    ((_, address),) = protected()
    assert address.encode() in junked


def test_the_next_sweep_mends_a_model_that_holds_bo_for_the_user(model, monkeypatch):
    user = User(MaildirOwner("Mail"))
    user.send(REDIRECTED)
    user.send(TO_BO)
    with monkeypatch.context() as patch:
        # Release 0.2.0 has read the folder, and left its own marker.
        patch.setattr(correspondents, "versioned", lambda marker: marker)
        patch.setattr(correspondents, "digests_of", lambda sent: set())
        main(["maildir", "sweep", "Mail"], standalone_mode=False)
    store_as_release_0_2_0(model, "bo@example.net", [ME], "bo.1@example.net")
    store_as_release_0_2_0(model, ME, ["bo@example.net"], "sent.2@example.org")
    assert user.receive(letter("bo@example.net")) == "unsure"
    assert user.receive(letter(ME, "To: all@example.org\nIn-Reply-To: <bo.1@example.net>\n")) == "spam"
