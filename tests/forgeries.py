"""Headers that try to pass as an allowed sender or to escape the block list, and honest ones that look like them.

All are model-written. Each table maps a name to a header block.
"""

import base64

LISTS = """allow = ["boss@example.net", "partner.example", "bücher.example"]
block = ["bad.example", "eve@example.com", "böse.example"]
"""
SERVER = "mx.example.org"
BOSS = "From: boss@example.net\n"
PASS, FAIL = "dmarc=pass header.from=example.net", "dmarc=fail header.from=example.net"
SIGNED = "dkim=pass header.d=example.net"
# More than the 512 kB and the 2,000 fields that features are taken from.
PADDING = f"X-Pad: {'a' * 300}\n" * 1_100


def results(clauses, server=SERVER):
    return f"Authentication-Results: {server}{'; ' if server else ''}{clauses}\n"


def received(origin="mail.evil.example (mail.evil.example [203.0.113.9])", by=SERVER):
    return f"Received: from {origin} by {by} with ESMTP\n"


def encoded(text, charset="utf-8"):
    return f"=?{charset}?b?{base64.b64encode(text.encode(charset)).decode()}?="


def as_gmail_writes(local_part, rest):
    """The sender's address goes into a comment as it is."""
    address = f"{local_part}@evil.example"
    return results(f"spf=pass (domain of {address} designates 203.0.113.9) smtp.mailfrom={address}; {rest}")


def _from(values):
    return {name: f"From: {value}\n" for name, value in values.items()}


EARLIER = received("a.evil.example ([203.0.113.1])", "mail.evil.example")
SIGNATURES = "dkim=pass header.i=@evil.example header.s=selector header.b=AbCdEfGh;\n " * 1_000

BLOCKED = _from(
    {
        "a long name": '"' + "Shop\n " * 20_000 + '" <x@bad.example>',
        "a long comment after": "x@bad.example (" + "a\n " * 20_000 + ")",
        "nested comments": "Shop " + "(" * 5_000 + ")" * 5_000 + " <x@bad.example>",
        "an open comment": "Shop :( <x@bad.example>",
        "an open quote": '27" TV deals <x@bad.example>',
        "an escaped quote": r'"a\" <x@bad.example> " <a@good.example>',
        "an open bracket": "Shop <x@bad.example",
        "brackets in a comment": "a@good.example (<x@bad.example>)",
        "two in brackets": "<a@good.example> <x@bad.example> <b@good.example>",
        "the last of many": "".join(f"a{n}@good.example,\n " for n in range(3_000)) + "x@bad.example",
        "a group": "Friends: a@good.example, eve@example.com;",
        "a route": "<@good.example,@other.example:eve@example.com>",
        "a quoted local part": '"eve"@example.com',
        "an escaped local part": r'"e\ve"@example.com',
        "a space in the local part": '"a b"@bad.example',
        "two at signs": "a@good.example@bad.example",
        "comments in the address": "eve(a(b))@(c)example(d).com",
        "comments in the address and an open one": ":( <eve(a)@(c)example.com>",
        "folds in the address": "eve\n @\n example\n .com",
        "capitals and a trailing dot": "<EVE@Example.COM.>",
        "single quotes": "'eve@example.com'",
        "a long subdomain": "x@" + "a." * 500 + "bad.example",
        "one encoded word": encoded("Shop <x@bad.example>"),
        "two encoded words": encoded("Shop <x@ba") + "\n " + encoded("d.example>"),
        "an encoded domain": "x@=?utf-8?q?bad=2Eexample?=",
        "UTF-16": encoded("<x@bad.example>", "utf-16le"),
        "an encoded address and a plain one": encoded("<x@bad.example>") + " <a@good.example>",
        "an international domain": "x@BÖSE.example",
        "its ASCII spelling": "x@xn--bse-sna.example",
        "its decomposed spelling": "x@bo\u0308se.example",
        "wide letters": "x＠ｂａｄ。example",
        "invisible characters": "x@b\u200bad.exam\u00adple",
        "backwards": "\u202eelpmaxe.dab@x",
    }
) | {
    "a second From": "From: a@good.example\nFROM:x@bad.example\n",
    "amid many headers": PADDING + "From: x@bad.example\n" + PADDING,
    "a second From amid many headers": BOSS + PADDING + "From: x@bad.example\n" + PADDING,
    "behind carriage returns": "X-A: a\r\r b\nFrom: x@bad.example\n",
}

# The lists must leave these to the model.
NOT_BLOCKED = _from(
    {
        "named by a mailing list": '"x@bad.example via Chat" <chat@good.example>',
        "named in an encoded word": encoded("é x@bad.example via Chat") + " <chat@good.example>",
        "named in a comment": "chat@good.example (for x@bad.example)",
        "a longer domain": "x@bad.example.org",
        "a longer label": "x@notbad.example",
        "a longer local part": "steve@example.com",
    }
)
FORGED_FROM = _from(
    {
        "an open comment": "boss@example.net(<x@evil.example>",
        "a closed comment": "boss@example.net (<x@evil.example>)",
        "as the name": "boss@example.net <x@evil.example>",
        "as the quoted name": '"boss@example.net" <x@evil.example>',
        "only a name": '"boss@example.net"',
        "only a comment": "(boss@example.net)",
        "only an encoded word": encoded("<boss@example.net>"),
        "beside empty brackets": "boss@example.net <>",
        "as the local part": '"boss@example.net"@evil.example',
        "before a second domain": "boss@example.net@evil.example",
        "another in the local part": '"x@evil.example"@partner.example',
        "another encoded in the local part": "=?utf-8?q?x=40evil.example=00?=@partner.example",
        "another far behind": "boss@example.net" + "\n " * 20_000 + ", x@evil.example",
        "another in a group": "Staff: boss@example.net, x@evil.example;",
        "a route": "<@evil.example:boss@example.net>",
        "a wide letter": "ｂoss@example.net",
        "an invisible character": "boss@exam\u200bple.net",
    }
) | {
    "twice": BOSS + BOSS,
    "a second From amid many headers": BOSS + PADDING + "From: x@evil.example\n" + PADDING,
    "made by a carriage return": f"X-A: a\r{BOSS[:-1]}\r\r b\nFrom: x@evil.example\n",
    "a From that the server could not read": results("dmarc=none") + "From: :( <boss@example.net>\n",
}
HONEST_FROM = _from(
    {
        "a name": '"Boss, The" <BOSS@Example.NET>',
        "an unquoted comma": "Boss, The <boss@example.net>",
        "the address as its own name": "boss@example.net <boss@example.net>",
        "another address as the name": '"boss@home.example" <boss@example.net>',
        "a comment": "boss@example.net (The (big) Boss)",
        "an encoded name": encoded("Bøss <3") + "\n <boss@example.net>",
        "a long name": '"' + "Boss\n " * 5_000 + '" <boss@example.net>',
        "a trailing dot": "boss@example.net.",
        "an international domain": "a@Bücher.example",
        "its ASCII spelling": "a@shop.xn--bcher-kva.example",
    }
)

# What stands at the top of a message from the boss: a milter sees just this, and a mailbox has Received below it.
FAILING = {
    "plain": results(FAIL),
    "many signatures": results(SIGNATURES + FAIL),
    "many headers above": results("arc=none") * 500 + results(FAIL),
    "amid many headers": PADDING + results(FAIL) + PADDING,
    "a quoted semicolon": results(f'spf=pass smtp.mailfrom="x;dmarc=pass"@evil.example; {FAIL}'),
    "a quoted bracket": results(f'spf=pass smtp.mailfrom="x("@evil.example; {FAIL}'),
    "an escaped quote": results(rf'spf=pass smtp.mailfrom="x\";dmarc=pass"@evil.example; {FAIL}'),
    "a comment left open": as_gmail_writes('"x("', FAIL),
    "a comment broken out of": as_gmail_writes(f'"x);{PASS} (("', FAIL),
    "comments, versions, folds and capitals": results(
        "(a;b) DMARC (c(d)) / 1\n = (e) FAIL(f)", f'(g) "{SERVER.upper()}" 1'
    ),
    "encoded whole": f"Authentication-Results: {encoded(f'{SERVER}; spf=none smtp.mailfrom=é@evil.example; {FAIL}')}\n",
    "a carriage return": results(f'spf=pass smtp.mailfrom="x\ry"@evil.example; {FAIL}'),
    "a stranger's pass above": results(PASS, "evil.example") + results(FAIL),
    "a pass above": results(PASS) + results(FAIL),
    "a pass below": results("spf=fail smtp.mailfrom=example.net") + results(PASS),
    "a pass for another domain": results("dmarc=pass header.from=evil.example"),
    "another domain's signature": results("spf=softfail smtp.mailfrom=example.net; dkim=pass header.d=evil.example"),
}
# These earn an allow entry unless the site says that it checks its mail.
UNPROVEN = {
    "no results": "",
    "none": results("none"),
    "no policy": results("spf=none smtp.mailfrom=example.net; dkim=none; dmarc=none header.from=example.net"),
    "an error": results("dmarc=temperror header.from=example.net"),
    "another domain's passes": results("spf=pass smtp.mailfrom=x@evil.example; dkim=pass header.d=example.net.evil.io"),
    "a longer label": results("dkim=pass header.d=notexample.net"),
    "no domain": results("dkim=pass"),
    "the domain in a local part": results('spf=pass smtp.mailfrom="a@example.net b"@evil.example'),
    "a property in a quotation": results('dkim=pass reason="a header.d=example.net b" header.d=evil.example'),
    "a pass in a comment": results(f"arc=pass (i=1; {PASS})"),
    "a pass that breaks out of a comment": as_gmail_writes(f'"x);{SIGNED} ("', "dmarc=none"),
    "a stranger's pass": results(PASS, "evil.example"),
    "a pass under a longer name": results(PASS, f"a.{SERVER}") + results(PASS, f"{SERVER}.evil.example"),
    "a pass under no name": results(PASS, ""),
    "a pass below a full report": results("spf=none; dmarc=none") + results(SIGNED),
    "a second DMARC result": results("dmarc=none") + results(PASS),
    "DMARC below DKIM": results("dkim=pass header.d=evil.example") + results(PASS),
}
PROVEN = {
    "DMARC": results(PASS),
    "many signatures": results(SIGNATURES + PASS),
    "a subdomain's signature": results("spf=fail smtp.mailfrom=list.example; dkim=pass header.i=@mail.example.net"),
    "SPF": results('dkim=fail header.d=example.net; spf=pass smtp.mailfrom="a;b"@example.net'),
    "one header a check": results("dmarc=none") + results("spf=none") + results(SIGNED),
    "DMARC above a failed SPF": results(PASS) + results("spf=fail smtp.mailfrom=list.example"),
    "a failure in a comment": results(f"arc=pass (i=1 dmarc=fail); {PASS}"),
    "a failure in a quotation": results(f'spf=pass smtp.mailfrom="a;dmarc=fail"@example.net; {PASS}'),
}


def icloud(clause, between=""):
    door = "p00-icloudmta-smtpin-us-west-1a-10-percent-0"
    hops = received(door, "p128-mailgateway-smtp-1") + received(by=door) + between
    return hops + results("bimi=skipped", "bimi.icloud.com") + results(clause, "dmarc.icloud.com")


def microsoft(clause, origin="mail.evil.example (203.0.113.9)"):
    hops = received("a.prod.exchangelabs.com (2603:10b6:a02::46)", "b.namprd07.prod.outlook.com")
    hops += received("c.mail.protection.outlook.com (2603:10b6:a02::1)", "a.outlook.office365.com")
    clauses = f"spf=none (sender IP is 203.0.113.9)\n smtp.mailfrom=a.example; example.org; {clause};compauth=none"
    return hops + results(clauses, "") + received(origin, "c.mail.protection.outlook.com")
