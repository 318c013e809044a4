import pytest
from support import HAM, SPAM

from spamnb.items import Item
from spamnb.text.leaks import LeakFinder


def warnings(on_ham, on_spam, copies=1):
    finder = LeakFinder()
    items = [
        Item("", header.format(n=number % 40 + 10).encode() + path.read_bytes(), label)
        for label, header, paths in (("ham", on_ham, HAM), ("spam", on_spam, SPAM))
        for number, path in enumerate(paths * copies)
    ]
    assert list(finder.watch(items)) == items
    return " ".join(finder.warnings())


@pytest.mark.parametrize(
    ("on_ham", "on_spam"),
    [
        ("", "X-Acme: 1\n"),
        ("X-Acme: ok\n", ""),
        ("X-Acme: clean {n}\n", "X-Acme: bad {n}\n"),
        ("X-Acme: {n}\n", "X-Acme: 1{n}\n"),
    ],
)
@pytest.mark.parametrize("copies", [1, 9])
def test_a_header_that_repeats_the_label_is_named(on_ham, on_spam, copies):
    assert "The header X-Acme alone" in warnings(on_ham, on_spam, copies)


@pytest.mark.parametrize(
    ("on_ham", "on_spam"),
    [("", ""), ("X-Acme: {n}\n", "X-Acme: {n}\n"), ("", "X-Spam-Flag: YES\n"), ("List-Id: a\n", "")],
)
def test_other_headers_are_not(on_ham, on_spam):
    assert warnings(on_ham, on_spam) == ""
