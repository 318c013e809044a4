"""Who owns a host, by the public suffix list. The list comes with its package, and is never fetched."""

from functools import cache, lru_cache


@lru_cache(maxsize=4_096)
def site(host: str) -> str:
    """The part of an ASCII host that one owner holds: example.com, example.co.uk, example.github.io."""
    labels = host.split(".")
    if len(labels) < 3 or labels[-1].isdigit():
        return host
    rules = _rules()
    # No rule has more than seven labels.
    for start in range(max(len(labels) - 8, 0), len(labels) - 1):
        suffix = _as_listed(".".join(labels[start:]))
        if b"!" + suffix in rules:
            return ".".join(labels[start:])
        if suffix in rules or b"*." + suffix.partition(b".")[2] in rules:
            return ".".join(labels[max(start - 1, 0) :])
    return ".".join(labels[-2:])


def is_top_level(label: str) -> bool:
    """Whether a name that ends in this can be a host's, and not only a file's."""
    if label in ("com", "net", "org", "example"):
        return True
    listed = _as_listed(label)
    return bool(label) and any(form + listed in _rules() for form in (b"", b"*.", b"co."))


@cache
def _rules() -> frozenset[bytes]:
    # The package's own parser takes 20 to 80 ms, which every delivery would pay. A test holds us to its answers.
    from publicsuffixlist import PSLFILE

    with open(PSLFILE, "rb") as lines:
        return frozenset(lines.read().split(b"\n"))


def _as_listed(name: str) -> bytes:
    try:
        return (name.encode().decode("idna") if "xn--" in name else name).encode()
    except UnicodeError:
        return name.encode(errors="replace")
