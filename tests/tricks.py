"""Bytes that no reader sees, added to an HTML mail. Each trick takes its header, its page and a decoy of ham."""

HTML = "Content-Type: text/html; charset=utf-8\n\n"


def mixed(head, *parts):
    return (
        f"{head}Content-Type: multipart/mixed; boundary=cut\n\n" + "".join(f"--cut\n{p}\n" for p in parts) + "--cut--\n"
    )


def nested(depth, inside):
    opening = "".join(f"Content-Type: multipart/mixed; boundary=n{n}\n\n--n{n}\n" for n in range(depth))
    return opening + inside + "".join(f"\n--n{n}--" for n in reversed(range(depth)))


def before(padding):
    return lambda head, page, ham: f"{head}{HTML}{padding}<p hidden>{ham}</p>{page}"


def styled(sheet):
    return lambda head, page, ham: (
        f"{head}{HTML}<style>{sheet}</style><p class=j>{ham}</p><div id=k class=k>{page}</div>"
    )


TRICKS = {
    "nested forwards": lambda head, page, ham: mixed(head, HTML + page, "Content-Type: message/rfc822\n\n" * 200),
    "nested multiparts": lambda head, page, ham: mixed(head, nested(3_000, ""), HTML + page),
    "a deep body": lambda head, page, ham: head + nested(60, HTML + page),
    "a very deep body": lambda head, page, ham: head + nested(3_000, HTML + page),
    "empty parts": lambda head, page, ham: mixed(head, *[""] * 3_000, HTML + page),
    "many small parts": lambda head, page, ham: mixed(head, *["\n"] * 12_000, HTML + page, *["\n"] * 12_000),
    "very many parts": lambda head, page, ham: mixed(head, *[HTML + "<b></b>"] * 60_000, HTML + page),
    "false boundaries": lambda head, page, ham: mixed(head, "Content-Type: a/b\n" + "\n--cutx" * 99_000, HTML + page),
    "a folded header": lambda head, page, ham: "X-A: b" + "\n c" * 300_000 + f"\n{head}{HTML}{page}",
    "many headers": lambda head, page, ham: "X-A: b\n" * 100_000 + head + HTML + page,
    "a comment": before("<!--" + "<" * 225_000 + "-->"),
    "many comments": before("<!---->" * 225_000),
    "empty elements": before("<i class=a></i>" * 150_000),
    "open tags": before("<b>" * 250_000),
    "a long attribute": before("<i title='" + "a" * 11_000_000 + "'></i>"),
    "white space": before(" " * 11_000_000),
    "zero-width spaces": before("\u200b" * 600_000),
    "specificity": styled("#k{display:block}.k{display:none} body>p.j{visibility:hidden}"),
    "a padded rule": styled(".j{display:none" + ";" * 900_000 + "}"),
    "a padded sheet": styled("".join(f".a{n}{{color:red}}" for n in range(60_000)) + ".j{display:none}"),
    "costly selectors": lambda head, page, ham: styled("u " + "* " * 12 + "{color:red} body>p.j{display:none}")(
        head, "<u></u>" + "<div>" * 200 + page, ham
    ),
    "an attachment": lambda head, page, ham: mixed(head, HTML + page, f"Content-Disposition: attachment\n\n{ham}"),
    "a forwarded mail": lambda head, page, ham: mixed(head, HTML + page, f"Content-Type: message/rfc822\n\n\n{ham}"),
    "an odd type": lambda head, page, ham: mixed(head, HTML + page, f"Content-Type: text/css\n\n{ham}"),
    "a related part": lambda head, page, ham: mixed(head, HTML + page, HTML + ham).replace("/mixed", "/related", 1),
    "alternative text": lambda head, page, ham: f"{head}{HTML}<img alt='{ham}'>{page}",
}
# Each takes many seconds over real spam, so is run there only with ALL_TRICKS=1.
SLOW = {
    "many small parts",
    "very many parts",
    "a long attribute",
    "white space",
    "a padded sheet",
    "costly selectors",
    "empty elements",
}
