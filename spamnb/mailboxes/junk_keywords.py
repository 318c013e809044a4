"""The keywords by which mail apps call a message junk or not junk.

A delivery agent, and so perhaps a sender, can set them too. Only one that a message gains later is a person's word.
"""

from collections.abc import Mapping

from spamnb.items import Label

# A message's keywords are a sum of these bits. The state stores such sums, so the numbers must not change.
JUNK, NOT_JUNK, THUNDERBIRD_JUNK, THUNDERBIRD_NOT_JUNK = 1, 2, 4, 8
BITS = {"$Junk": JUNK, "$NotJunk": NOT_JUNK, "Junk": THUNDERBIRD_JUNK, "NonJunk": THUNDERBIRD_NOT_JUNK}
_PAIRS = (JUNK | NOT_JUNK, THUNDERBIRD_JUNK | THUNDERBIRD_NOT_JUNK)
_AGAINST: dict[Label, int] = {"ham": JUNK | THUNDERBIRD_JUNK, "spam": NOT_JUNK | THUNDERBIRD_NOT_JUNK}


def without_opposites(bits: int) -> int:
    """Drop any keyword that comes with its opposite, since the two cancel out (RFC 9051, 2.3.2)."""
    return bits & ~sum(pair for pair in _PAIRS if bits & pair == pair)


def against(keywords: Mapping[int, int], label: Label) -> set[int]:
    """Return the UIDs of the messages whose keywords contradict this label."""
    return {uid for uid, bits in keywords.items() if without_opposites(bits) & _AGAINST[label]}
