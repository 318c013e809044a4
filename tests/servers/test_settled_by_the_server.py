"""One correction settles it, in every protocol of the server."""

import re

import pytest
import settled
from daemon import EVERY_LISTENER, header
from settled import ME, STORIES, letter, protected


class User:
    """Teaches through one protocol, and asks all three."""

    def __init__(self, serve, teaches_by="spamd"):
        self._serve, self._teaches_by, self.daemon = serve, teaches_by, None
        self.restart()

    def restart(self):
        if self.daemon:
            self.daemon.process.terminate()
            assert self.daemon.process.wait(60) == 0
        self.daemon = self._serve(*EVERY_LISTENER, "--allow-tell", "--workers", "1", "--spam-cutoff", "0")

    def receive(self, raw):
        self.said = header(self.daemon.spamc(stdin=raw).stdout)
        verdict = self.said.partition(";")[0]
        assert self.daemon.http("/classify", raw)[1]["verdict"] == verdict
        assert header(self.daemon.milter(raw, to=[ME])[0]).partition(";")[0] == verdict
        return verdict

    def teach(self, raw, label):
        if self._teaches_by == "spamd":
            self.daemon.spamc("-L", label, stdin=raw)
        else:
            assert self.daemon.http(f"/learn?label={label}", raw)[1]["changed"]

    def send(self, raw):
        to = re.search(rb"(?m)^(?:Resent-)?To: (.*)", raw)[1].decode()
        self.daemon.milter(raw, to=[to], login=ME)


@pytest.mark.parametrize("story", STORIES)
def test_through_every_protocol(serve, story):
    story(User(serve))


def test_taught_over_http(serve):
    user, rescued = User(serve, "http"), letter()
    settled.a_rescue_protects_the_sender(user)
    user.teach(rescued, "ham")
    assert user.receive(letter()) == "unsure"
    user.daemon.http("/unlearn", rescued)
    assert protected() == [] and user.receive(letter()) == "spam"
