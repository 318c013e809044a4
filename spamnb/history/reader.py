"""The queries of the history. SQLite does the work, so that a page costs little however long the history is."""

import sqlite3
from collections.abc import Sequence

from spamnb.history import Row, weeks
from spamnb.history.weeks import Week
from spamnb.mail.canonical import DIGEST_BYTES

_COLUMNS = ", ".join(Row._fields)
# Every time zone's midnight is a multiple of this.
_QUARTER_HOUR = 900
# No sender or subject on record is longer, and SQLite limits both a pattern's length and a query's depth.
_LONGEST_WORD, _MOST_WORDS = 201, 50


class Reader:
    """Reads the rows from the time `oldest` on. Only `rows` and `weeks` see those of a server's users."""

    def __init__(self, database: sqlite3.Connection, oldest: float) -> None:
        self._execute, self._oldest = database.execute, oldest
        # The plus keeps SQLite from the index of times, which is slower than a scan when most rows qualify.
        self._is_current = f"+time >= {oldest:f}"
        self._is_own = f"{self._is_current} AND user = ''"

    def rows(self) -> list[Row]:
        """All that is recorded, oldest first."""
        return self._rows(self._is_current)

    def rows_of(self, digest: bytes) -> list[Row]:
        """One message's rows, oldest first."""
        return self._rows(f"digest = ? AND {self._is_own}", digest)

    def digests_starting(self, start: str, most: int) -> list[bytes]:
        """Up to `most` of the digests that begin with these hexadecimal digits."""
        query = f"SELECT DISTINCT digest FROM events WHERE digest BETWEEN ? AND ? AND {self._is_own} LIMIT ?"
        return [digest for (digest,) in self._execute(query, [*digest_range(start), most])]

    def verdicts(self, label: str) -> dict[bytes, tuple[float, float]]:
        """The time and probability of each message that has had this verdict."""
        query = f"SELECT digest, time, probability FROM events WHERE label = ? AND event = 'verdict' AND {self._is_own}"
        return {digest: (time, probability) for digest, time, probability in self._execute(query, [label])}

    def search(self, words: Sequence[str], most: int) -> tuple[list[tuple[float, bytes]], int]:
        """The times and digests of the newest messages with every word in sender or subject; and how many there are."""
        tests = [_test_for(word[:_LONGEST_WORD]) for word in words[:_MOST_WORDS]]
        conditions = "".join(f" AND sender || ' ' || subject {operator}" for operator, _ in tests)
        query = f"""SELECT min(time) AS first, digest, count(*) OVER () FROM events NOT INDEXED
            WHERE {self._is_own}{conditions} GROUP BY digest ORDER BY first DESC LIMIT ?"""
        found = self._execute(query, [*(pattern for _, pattern in tests), max(most, 1)]).fetchall()
        return [(time, digest) for time, digest, _ in found[:most]], found[0][2] if found else 0

    def weeks(self) -> list[Week]:
        """What `weeks.by_week` makes of all the rows. Only those of the corrected messages are loaded."""
        corrected = "SELECT digest FROM events WHERE event = 'lesson' AND origin = 'person'"
        query = f"""SELECT min(time), label, count(*) FROM
            (SELECT max(id), time, label FROM events NOT INDEXED WHERE event = 'verdict' AND {self._is_current}
             AND digest NOT IN ({corrected}) GROUP BY digest, user)
            GROUP BY CAST(time / {_QUARTER_HOUR} AS INTEGER), label"""
        counted = [weeks.uncorrected(*group) for group in self._execute(query)]
        for end in ("min", "max"):
            (time,) = self._execute(f"SELECT {end}(time) FROM events WHERE time >= ?", [self._oldest]).fetchone()
            counted += [] if time is None else [weeks.uncorrected(time, None, 0)]
        return weeks.summed([*counted, *weeks.by_week(self._rows(f"digest IN ({corrected}) AND {self._is_current}"))])

    def _rows(self, condition: str, *values: object) -> list[Row]:
        query = f"SELECT {_COLUMNS} FROM events WHERE {condition} ORDER BY id"
        return list(map(Row._make, self._execute(query, values)))


def digest_range(start: str) -> tuple[bytes, bytes]:
    """The lowest and the highest digest that begin with these hexadecimal digits."""
    return bytes.fromhex(start.ljust(2 * DIGEST_BYTES, "0")), bytes.fromhex(start.ljust(2 * DIGEST_BYTES, "f"))


def _test_for(word: str) -> tuple[str, str]:
    """An SQL operator and its pattern, which find a word in any letter case. LIKE knows only ASCII's cases."""
    # SQLite takes no lone surrogate, and ends a pattern at a zero.
    word = word.encode(errors="replace").decode().replace("\0", "?")
    if word.isascii():
        return "LIKE ? ESCAPE '!'", f"%{word.replace('!', '!!').replace('%', '!%').replace('_', '!_')}%"
    classes = (f"[{c}{c.lower()[0]}{c.upper()[0]}]" if c.isalpha() or c in "*?[" else c for c in word)
    return "GLOB ?", f"*{''.join(classes)}*"
