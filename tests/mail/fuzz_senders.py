"""A seeded fuzz of the code that reads From and Authentication-Results, under a cap on memory and processor time.

    python tests/mail/fuzz_senders.py ROUNDS LONG_ROUNDS [SEED]

A long round repeats a few pieces to 200 kB, so that quadratic work would run into the cap.
"""

import random
import resource
import sys

from spamnb.lists import Lists
from spamnb.mail import authentication
from spamnb.mail.author import author_of, likeliest_address
from spamnb.mail.border import has_travelled

PIECES = [
    *(bytes([byte]) for byte in b"()<>[]\"\\@,;:.=/?' \ta1-\0\r\xff"),
    *(text.encode() for text in ("\n ", "é", "\u0301", "\u0316", "\u202e", "\u200b", "＠", "。", "ﷺ", "İ", "xn--")),
    *b"=?utf-8?q? =?utf-16?b? =?utf-7?q? =?x?B? ?= =40 +2AA- QUJD a@ good.example <a@good.example> .a".split(),
    *b"mx.example.org ;dmarc= ;spf= ;dkim= pass fail ;dkim=pass [10.0.0.1] (203.0.113.9) [::1] a.outlook.com".split(),
    *(b" header.d=", b" smtp.mailfrom=", b" header.from=", b" from ", b" by ", b" with lmtp"),
]
LISTS = Lists.of(["good.example", "bücher.example"], ["bad.example"])
RESULTS = b"authentication-results"
LONG_BYTES = 200_000
MEMORY_BYTES = 300 << 20


def noise(chance, most=12):
    return b"".join(chance.choices(PIECES, k=chance.randint(0, most)))


def try_values(before, after):
    for value in (before, before + after):
        author = author_of([value])
        assert author.readings == {author.address} or not author.address, value
        for address in author.readings:
            LISTS.entries_for(address)
    likeliest_address(before + after)
    # No name hides the address that follows it.
    value = before + b" <x@bad.example>"
    assert "x@bad.example" in author_of([value]).readings, value
    # Nothing that a server copies into its header hides the failure that follows it.
    failure = (RESULTS, b"mx.example.org; spf=pass " + before + b"; dmarc=fail header.from=good.example; " + after)
    fields = [(b"received", b" from " + before), (RESULTS, before + after), failure, (b"received", after)]
    assert authentication.outcome([failure], "good.example") == "fail", failure
    assert authentication.outcome(fields, "good.example", ["mx.example.org"], "mx.example.org") == "fail", fields
    authentication.outcome(fields, after.decode(errors="replace"))
    authentication.trusted(fields)
    has_travelled(fields)
    authentication.result_words(before)


def main(rounds, long_rounds, seed=0):
    # Many times what linear code needs, and a fraction of what one quadratic round would.
    seconds = 10 + rounds // 200 + 2 * long_rounds
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    chance = random.Random(seed)
    for _ in range(rounds):
        try_values(noise(chance), noise(chance))
    for _ in range(long_rounds):
        unit = noise(chance, 3) or b"("
        try_values(noise(chance, 3) + unit * (LONG_BYTES // len(unit)), noise(chance, 3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
