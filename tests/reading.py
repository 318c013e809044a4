"""What is read of one message, for the tests of mail and text."""

from support import mail

from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.text import tokenise
from spamnb.text.extractor import NEWEST_VERSION, Extractor


def names(raw, version=NEWEST_VERSION):
    features, refusals = Extractor(version, "mail").extract([Email(raw)])
    assert not refusals
    return set(features.names(features.matrix.keys))


def named(raw, kind, version=NEWEST_VERSION):
    return {name.removeprefix(f"{kind}: ") for name in names(raw, version) if name.startswith(f"{kind}: ")}


def message(raw):
    return parse(Email(raw), attachments=True)


def words(raw):
    return tokenise(message(raw).text)


def html(body):
    return mail(body, kind="text/html; charset=utf-8")
