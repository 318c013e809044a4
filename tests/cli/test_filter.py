import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PHISH, SPAMNB, mail, multipart, spamnb, unstamped

from spamnb import limits
from spamnb.mail.canonical import canonical
from spamnb.mail.stamp import stamp

RAW = PHISH.read_bytes()
ENVELOPE = b"From ada@example.org Mon Jan  1 10:00:00 2024\n"


@pytest.mark.parametrize(
    "raw", [RAW, RAW.rstrip(), b"", b"bare text", b"\n\nbody", b" indented\nline\n", mail(bytes(range(256)))]
)
def test_every_byte_comes_out(model, raw):
    assert unstamped(spamnb("filter", stdin=raw).stdout) == raw


def test_the_header_follows_the_envelope_in_the_messages_own_line_ending(model):
    crlf = RAW.replace(b"\n", b"\r\n")
    output = spamnb("filter", stdin=ENVELOPE + crlf).stdout
    assert re.fullmatch(re.escape(ENVELOPE) + rb"X-Spamnb: spam; probability=\d\.\d{4}\r\n" + re.escape(crlf), output)


def test_forged_headers_go_and_the_bodys_stay(model):
    kept = b"X-Spamnb-Other: 1\n" + RAW + b"X-Spamnb: ham\n"
    forged = b"x-SPAMNB : ham;\n\tprobability=0\nX-Spamnb: ham\n" + kept.replace(b"\nTo:", b"\nX-Spamnb:ham\nTo:")
    assert unstamped(spamnb("filter", stdin=forged).stdout) == kept


@pytest.mark.parametrize("fault", ["missing model", "damaged model", "bad settings", "bad flag", "too large"])
@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--on-error", "defer"], 75)])
def test_whatever_fails_the_message_is_written(model, monkeypatch, fault, flags, code):
    raw = RAW
    if fault == "missing model":
        model.unlink()
    elif fault == "damaged model":
        model.write_bytes(model.read_bytes()[:-99])
    elif fault == "bad settings":
        monkeypatch.setenv("SPAMNB_CONFIG", str(model))
    elif fault == "bad flag":
        flags = [*flags, "--spam-cutoff", "high"]
    else:
        raw += b"x" * (limits.MESSAGE_BYTES + 12_345)
    done = spamnb("filter", *flags, stdin=b"X-Spamnb: ham\n" + raw, code=code)
    is_whole = done.stdout == b"X-Spamnb: error\n" + raw
    assert is_whole
    assert "without a verdict" in done.err


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_a_failed_write_never_exits_0(model, redirection):
    done = subprocess.run(["sh", "-c", f'"$0" filter {redirection}', SPAMNB], input=RAW, capture_output=True)
    assert done.returncode == 75
    assert b"Traceback" not in done.stderr


def test_a_broken_stderr_costs_nothing():
    done = subprocess.run(["sh", "-c", '"$0" filter 2> /dev/full', SPAMNB], input=RAW, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"X-Spamnb: error\n" + RAW)


@pytest.mark.parametrize("attachment_first", [False, True])
def test_a_large_attachment_does_not_get_spam_through(model, attachment_first):
    head, _, text = RAW.partition(b"\n\n")
    attachment = (
        b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n" + (b"QUJD" * 19 + b"\n") * 500_000
    )
    parts = [b"\n" + text, attachment]
    body = multipart("mixed", *(parts[::-1] if attachment_first else parts)).partition(b"Content-Type:")[2]
    raw = re.sub(rb"(?m)^Content-.*\n", b"", head + b"\n") + b"Content-Type:" + body
    assert spamnb("filter", stdin=raw).stdout[:15] == b"X-Spamnb: spam;"


PIECES = [b"\n", b"\r\n", b"\r", b" ", b"\t", b"From ", b"To: x", b":", b"a", b"\0", b"\xff", ENVELOPE, b"Status: RO"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)).map(b"".join), st.booleans())
def test_stamping_loses_no_byte(raw, last):
    stamped = stamp(raw, [("X-Spamnb", "ham")], last=last)
    assert unstamped(stamped) == raw
    assert unstamped(stamp(stamped, [("X-Spamnb", "spam")], last=last)) == raw


@pytest.mark.parametrize(
    "raw", [RAW, b"bare text", b"\nbody", b" indented\nline", "text".encode("utf-16"), ENVELOPE + RAW]
)
def test_a_stamped_message_is_known_again(raw):
    assert canonical(stamp(raw, [("X-Spamnb", "ham")])) == canonical(raw)
