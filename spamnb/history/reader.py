"""The queries of the history. Each loads only what it needs, since a history may have 100,000 rows."""

import heapq
import sqlite3
from collections.abc import Collection

from spamnb.history import Row, weeks
from spamnb.history.search import Search
from spamnb.history.weeks import Week
from spamnb.mail.canonical import DIGEST_BYTES

_COLUMNS = ", ".join(Row._fields)
_SEARCHED = "sender || ' ' || from_field || ' ' || subject"
_IS_CORRECTION = "event = 'lesson' AND origin = 'person'"
# Looking up so many messages is quicker than a scan, and within every SQLite's limit on parameters.
_MOST_LOOKED_UP = 900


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

    def verdicts(self, label: str, among: Collection[bytes]) -> dict[bytes, tuple[float, float]]:
        """The time and probability of each of these messages that has had this verdict."""
        query = f"SELECT digest, time, probability FROM events WHERE label = ? AND event = 'verdict' AND {self._is_own}"
        if len(among) <= _MOST_LOOKED_UP:
            rows = self._execute(f"{query} AND digest IN ({', '.join('?' * len(among))}) ORDER BY id", [label, *among])
        else:
            rows = self._execute(query, [label])
        return {digest: (time, probability) for digest, time, probability in rows if digest in among}

    def search(self, search: Search, most: int) -> tuple[list[tuple[float, bytes]], int]:
        """The times and digests of the newest messages whose sender and subject match; and how many there are."""
        if search.start_of_id:
            query = f"SELECT digest, time FROM events WHERE digest BETWEEN ? AND ? AND {self._is_own} ORDER BY id DESC"
            times = dict(self._execute(query, digest_range(search.start_of_id)))
        else:
            times = {}
        # A message stands at its first row that matches, which this order reads last.
        query = f"SELECT digest, time, {_SEARCHED} FROM events WHERE {self._is_own} ORDER BY id DESC"
        times |= {digest: time for digest, time, text in self._execute(query) if search.finds(text)}
        return heapq.nlargest(most, zip(times.values(), times, strict=True)), len(times)

    def weeks(self) -> list[Week]:
        """What `weeks.by_week` makes of all the rows. Only those of the corrected messages are loaded."""
        first, last = (
            self._execute(f"SELECT {end}(time) FROM events WHERE time >= ?", [self._oldest]).fetchone()[0]
            for end in ("min", "max")
        )
        if first is None or last is None:
            return []
        # Of an uncorrected message's verdicts, the last counts.
        query = f"""SELECT count(*), total(label = 'spam'), total(label = 'unsure') FROM events AS this
            WHERE time >= ? AND time < ? AND event = 'verdict' AND NOT EXISTS
            (SELECT 1 FROM events WHERE digest = this.digest AND id != this.id
             AND (event = 'verdict' AND id > this.id AND user = this.user OR {_IS_CORRECTION}))"""
        counted = [
            Week(monday, *map(int, self._execute(query, [max(start, self._oldest), end]).fetchone()))
            for monday, start, end in weeks.spans(first, last)
        ]
        corrected = self._rows(f"digest IN (SELECT digest FROM events WHERE {_IS_CORRECTION}) AND {self._is_current}")
        return weeks.summed([*counted, *weeks.by_week(corrected)])

    def _rows(self, condition: str, *values: object) -> list[Row]:
        query = f"SELECT {_COLUMNS} FROM events WHERE {condition} ORDER BY id"
        return list(map(Row._make, self._execute(query, values)))


def digest_range(start: str) -> tuple[bytes, bytes]:
    """The lowest and the highest digest that begin with these hexadecimal digits."""
    return bytes.fromhex(start.ljust(2 * DIGEST_BYTES, "0")), bytes.fromhex(start.ljust(2 * DIGEST_BYTES, "f"))
