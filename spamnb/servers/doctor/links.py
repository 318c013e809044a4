"""Tests each step of a Postfix and Dovecot set-up, in the order that mail passes through them."""

import imaplib
import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from spamnb.errors import SpamnbError, describe
from spamnb.items import Label, user_name
from spamnb.servers.doctor import clients, postfix
from spamnb.servers.doctor.clients import Mailbox, Probe
from spamnb.verdict import GTUBE

_FAILURES = (SpamnbError, OSError, imaplib.IMAP4.error)
_VERDICTS = re.compile(r"(?im)^X-Spamnb: *([^\r\n]*)")
# With a forged X-Spamnb, Dovecot would have the mail judged, and so hide that the milter was never asked.
_FORGED = "X-Spam-Status: forged"
_INBOX = "INBOX"
_POLL_SECONDS = 0.2


class Site(NamedTuple):
    """The mail server to test, and the mailbox to test it with."""

    address: str
    user: str
    """The user's name in Dovecot."""
    settings_path: Path
    settings: dict[str, Any]
    """The [serve] table."""
    fingerprint: str
    """The fingerprint of the settings file."""
    smtp: tuple[str, int]
    lmtp: Path
    junk: str
    wait_seconds: float


class Result(NamedTuple):
    """The outcome of testing one step."""

    link: str
    text: str
    remedy: str = ""
    """What to look at if the step failed, and otherwise empty."""


class _UnjudgedError(SpamnbError):
    """The server answers, but with no verdict, as a new site's does until it is trained."""


def examine(site: Site) -> Iterator[Result]:
    """Test each step and yield its result. Stop at the first failure that later steps depend on."""
    chain = _Chain(site)
    links: list[tuple[str, Callable[[], str], str]] = [
        (
            "settings",
            chain.settings,
            "Check that SPAMNB_CONFIG names the server's settings, and compare them with the guide's config.toml.",
        ),
        ("server", chain.server, "Read the log with 'journalctl -u spamnb', and check the model with 'spamnb info'."),
        (
            "reload",
            chain.reload,
            "Run 'systemctl reload spamnb'. If its log says that a restart is needed, restart it.",
        ),
        (
            "order",
            chain.order,
            "Run 'postconf smtpd_milters non_smtpd_milters'. The order must be OpenDKIM, OpenDMARC, spamnb.",
        ),
        (
            "Postfix",
            chain.postfix,
            "Check Postfix's log and 'postconf virtual_mailbox_maps milter_default_action'. "
            "If the user is new, run 'systemctl reload postfix'.",
        ),
        ("delivery", chain.delivery, "Check 'mailq', 'postconf virtual_transport' and Dovecot's log."),
        (
            "milter",
            chain.milter,
            "Check 'postconf smtpd_milters', Dovecot's log, and the permissions of spamnb's sockets.",
        ),
        ("filing", chain.filing, "Check that 'doveconf -n' shows junk.sieve, and shows sieve in LMTP's mail_plugins."),
        (
            "test spam",
            chain.test_spam,
            "Read spamnb's log, and check that Dovecot's junk.sieve is the same as the guide's.",
        ),
        (
            "Junk button",
            chain.button,
            "Check Dovecot's log, its mail_access_groups setting, and the user name in spamnb's log.",
        ),
    ]
    try:
        for link, check, remedy in links:
            try:
                text = check()
            except _FAILURES as error:
                yield Result(link, describe(error), remedy)
                if not isinstance(error, _UnjudgedError):
                    break
            else:
                yield Result(link, text)
    finally:
        left_behind = chain.clean_up()
    if left_behind:
        yield left_behind


class _Chain:
    """The tests, one method each. A test returns a line about what worked, or raises."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._model_user = user_name(site.address, local_part=site.settings.get("local_part_users", False))
        self._mail = Probe.to(site.address, _FORGED)
        self._spam = Probe.to(site.address, "X-Spam-Flag: YES")
        self._gtube = Probe.to(site.address, "Precedence: junk", GTUBE)
        self._sent: list[Probe] = []
        self._taught = b""
        self._gives_verdicts = False

    @cached_property
    def _mailbox(self) -> Mailbox:
        return Mailbox(self._site.user)

    def settings(self) -> str:
        """Check that the settings file turns on all that the guide's set-up needs."""
        path, settings = self._site.settings_path, self._site.settings
        if missing := [key for key in ("milter", "socket", "allow_tell", "user_models") if not settings.get(key)]:
            raise SpamnbError(f"[serve] in {path} does not set {', '.join(missing)}")
        if settings.get("observe"):
            raise SpamnbError(f"{path} sets observe, so no spam is flagged")
        return f"{path} turns on the milter, the spamd socket and user models"

    def server(self) -> str:
        """Check that spamnb answers with a verdict."""
        try:
            reply = self._ask("HEADERS", self._mail.raw, self._model_user)
        except OSError as error:
            raise SpamnbError(f"nothing answers on {self._site.settings['socket']}: {describe(error)}") from None
        _require_verdict(reply)
        self._gives_verdicts = True
        return "spamnb answers, and its model gives verdicts"

    def reload(self) -> str:
        """Check that the server runs on the settings that the file now has."""
        reply = self._ask("CHECK", self._mail.raw, self._model_user, f"Spamnb-Settings: {self._site.fingerprint}")
        if "\r\nSpamnb-Settings: same" not in reply:
            raise SpamnbError(f"the server has not loaded the latest changes to {self._site.settings_path}")
        return "the server has loaded the current settings"

    def order(self) -> str:
        """Check that Postfix asks spamnb after the milters whose results it reads."""
        return postfix.check_order(self._site.settings["milter"])

    def postfix(self) -> str:
        """Check that Postfix accepts mail for the address."""
        clients.send_by_smtp(self._site.smtp, self._site.address, self._mail)
        self._sent.append(self._mail)
        return f"Postfix accepts mail for {self._site.address}"

    def delivery(self) -> str:
        """Check that the mail reaches the mailbox."""
        self._arrival(self._mail)
        return "the mail reaches Dovecot"

    def milter(self) -> str:
        """Check that the milter replaced a forged verdict with its own."""
        delivered = self._mailbox.fetch(self._arrival(self._mail), self._mail).decode(errors="replace")
        if _FORGED in delivered:
            raise SpamnbError("Postfix delivered the mail without asking spamnb")
        if "X-Spamnb: pending" in delivered:
            raise SpamnbError(
                "the milter left the verdict to Dovecot, but Dovecot's junk.sieve got no verdict from spamnb"
            )
        if not self._gives_verdicts and _VERDICTS.search(delivered):
            return "the mail passes through spamnb, and a forged spam header is removed"
        _require_verdict(delivered)
        return "the mail gets a verdict, and a forged spam header is removed"

    def filing(self) -> str:
        """Check that Dovecot files flagged spam in Junk."""
        # Send flagged mail straight to Dovecot, since no text is sure to be spam to every model.
        try:
            clients.send_by_lmtp(self._site.lmtp, self._site.user, self._spam)
        except OSError as error:
            raise SpamnbError(f"cannot deliver to {self._site.lmtp} (--lmtp): {describe(error)}") from None
        self._sent.append(self._spam)
        if self._arrival(self._spam) != self._site.junk:
            raise SpamnbError("a message with 'X-Spam-Flag: YES' stayed in the inbox")
        return f"Dovecot puts spam in {self._site.junk}"

    def test_spam(self) -> str:
        """Check that the GTUBE test message, sent by SMTP, is treated as spam."""
        if not self._gives_verdicts:
            return "skipped, because the server gives no verdicts yet"
        try:
            clients.send_by_smtp(self._site.smtp, self._site.address, self._gtube)
        except clients.RejectedError:
            return "Postfix rejects the GTUBE test message"
        self._sent.append(self._gtube)
        was_held = self._site.settings.get("quarantine_above") is not None and postfix.release(self._gtube)
        if self._arrival(self._gtube) != self._site.junk:
            raise SpamnbError("the GTUBE test message stayed in the inbox")
        return f"the GTUBE test message {'is quarantined, and when released ' * was_held}reaches {self._site.junk}"

    def button(self) -> str:
        """Check that moving a message out of Junk and back trains the user's model each time."""
        junk = self._site.junk
        self._taught = self._mailbox.fetch(junk, self._spam)
        moves: list[tuple[str, str, Label]] = [(junk, _INBOX, "ham"), (_INBOX, junk, "spam")]
        for source, target, label in moves:
            self._mailbox.move(source, self._spam, target)
            # The server acknowledges only a lesson that is new to it.
            if "DidSet" in self._ask("TELL", self._taught, self._model_user, f"Message-class: {label}", "Set: local"):
                raise SpamnbError(f"a move from {source} to {target} did not train the model of {self._model_user}")
        return f"moving mail into or out of {junk} trains the model of {self._model_user}"

    def clean_up(self) -> Result | None:
        """Delete and unlearn the test messages. Returns a result only if that fails."""
        try:
            for probe in self._sent:
                self._mailbox.delete(_INBOX, probe)
                self._mailbox.delete(self._site.junk, probe)
            if self._sent:
                self._mailbox.close()
            for user in {self._model_user, self._site.user} if self._taught else ():
                self._ask("TELL", self._taught, user, "Remove: local")
        except _FAILURES as error:
            remedy = "If the mailbox still has 'A test of the spam filter', unlearn that message and delete it."
            return Result("cleaning up", describe(error), remedy)
        return None

    def _ask(self, verb: str, raw: bytes, user: str, *headers: str) -> str:
        return clients.ask_spamd(self._site.settings["socket"], verb, raw, f"User: {user}", *headers)

    def _arrival(self, probe: Probe) -> str:
        """Wait for the test message to be delivered, and return its folder."""
        deadline = time.monotonic() + self._site.wait_seconds
        while True:
            for folder in (_INBOX, self._site.junk):
                if self._mailbox.holds(folder, probe):
                    return folder
            if time.monotonic() > deadline:
                raise SpamnbError(
                    f"after {self._site.wait_seconds:g} seconds, "
                    f"the test message is in neither {_INBOX} nor {self._site.junk}"
                )
            time.sleep(_POLL_SECONDS)


def _require_verdict(headers: str) -> None:
    found = _VERDICTS.search(headers)
    if not found:
        raise SpamnbError("the mail has no X-Spamnb header")
    if found[1].startswith("error"):
        raise _UnjudgedError(f"the verdict is '{found[1]}'")
