"""Finds headers that merely repeat the label, as those of a filter that we do not know would.

A model leans on such a header, and then copies that filter's mistakes, or fails on mail that lacks it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from spamnb import limits
from spamnb.items import LABELS, Item, Label, Skip
from spamnb.mail import headers
from spamnb.mail.canonical import canonical
from spamnb.text.features.headers import is_read

_WORD = re.compile(rb"[a-z]+|\d+")
_NUMBER = re.compile(rb"-?\d{1,9}(?:\.\d{1,9})?")
# Judgements: a filter stamps nearly all spam and next to no ham, and no header of the public corpora does.
_NEARLY_ALL, _NEXT_TO_NONE = 0.9, 0.05
_FEWEST, _SAMPLE = 10, 200
_VALUE_BYTES = 200


class LeakFinder:
    """Watches labelled messages go by, and keeps the headers of an even sample."""

    def __init__(self) -> None:
        self._kept: dict[Label, list[bytes]] = {label: [] for label in LABELS}
        self._seen: Counter[Label] = Counter()
        self._stride = dict.fromkeys(LABELS, 1)

    def watch(self, items: Iterable[Item | Skip]) -> Iterator[Item | Skip]:
        """Pass the items on unchanged, and keep the headers of some."""
        for item in items:
            if isinstance(item, Item) and (label := item.label):
                if self._seen[label] % self._stride[label] == 0:
                    kept, start = self._kept[label], item.raw[: limits.HEADER_BYTES // 8]
                    kept.append(start[: headers.block_end(start) + 2] + b"body")
                    if len(kept) == _SAMPLE:
                        del kept[1::2]
                        self._stride[label] *= 2
                self._seen[label] += 1
            yield item

    def warnings(self) -> list[str]:
        """Return a warning that names the headers that give the label away, if there are any."""
        ham, spam = self._kept["ham"], self._kept["spam"]
        if min(len(ham), len(spam)) < _FEWEST:
            return []
        in_ham, in_spam = _values(ham), _values(spam)
        names = [
            name.decode().title()
            for name in sorted(in_ham.keys() | in_spam.keys())
            if _separates(in_ham[name], len(ham), in_spam[name], len(spam))
            or _separates(in_spam[name], len(spam), in_ham[name], len(ham))
        ]
        if not names:
            return []
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        return [
            f"The header{'s' * (len(names) > 1)} {listed} alone can tell this ham from this spam. If another filter "
            "or your own sorting added such a header, the model will learn only to copy that decision. "
            "Remove the header from the mail, and train again."
        ]


def _values(messages: list[bytes]) -> defaultdict[bytes, list[bytes]]:
    """Each unknown header's first value in each message that has it."""
    # That the usual headers differ between ham and spam is honest evidence.
    found = defaultdict(list)
    for message in messages:
        for name, value in dict(reversed(headers.split(canonical(message))[0])).items():
            if is_read(name) and not headers.is_usual(name):
                found[name].append(value[:_VALUE_BYTES].lower())
    return found


def _separates(these: list[bytes], of_these: int, those: list[bytes], of_those: int) -> bool:
    """Whether nearly all of one class, and next to none of the other, have the header, a word or a high number."""
    many, few = _NEARLY_ALL * of_these, _NEXT_TO_NONE * of_those
    if len(these) < many:
        return False
    here, there = (Counter(word for value in side for word in set(_WORD.findall(value))) for side in (these, those))
    if len(those) <= few or any(count >= many and there[word] <= few for word, count in here.items()):
        return True
    high, low = (sorted(float(n[0]) for value in side if (n := _NUMBER.search(value))) for side in (these, those))
    return len(high) >= many and sum(number >= high[int(len(high) - many)] for number in low) <= few
