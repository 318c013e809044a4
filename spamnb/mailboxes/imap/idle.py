"""IMAP's IDLE (RFC 2177), spoken on the client's socket.

imapclient's own loses its place when a server sends anything before '+ idling', as iCloud does.
"""

import re
import socket
import time

from imapclient.exceptions import IMAPClientAbortError

_TAG = b"idle"
_CHANGE = re.compile(rb"(?i)\* (\d+) (EXISTS|EXPUNGE|FETCH)")


def idle(connection: socket.socket, seconds: float, messages: int) -> bool:
    """Wait for a change to the open folder, which holds this many messages. Return False if the server refuses."""
    usual_timeout, lines, has_changed = connection.gettimeout(), _Lines(connection), False
    try:
        connection.sendall(_TAG + b" IDLE\r\n")
        while not (line := lines.read()).startswith(b"+"):
            if line.startswith(_TAG):
                return False
            # Some servers repeat the folder's state before each IDLE. Taking that for a change would loop.
            has_changed |= b"EXISTS" in line.upper() and _is_change(line, messages)
        end = time.monotonic() + seconds
        try:
            while not has_changed and (left := end - time.monotonic()) > 0:
                connection.settimeout(left)
                if (line := lines.read()).startswith(_TAG):
                    return False
                has_changed = _is_change(line, messages)
        except TimeoutError:
            pass
        finally:
            connection.settimeout(usual_timeout)
        connection.sendall(b"DONE\r\n")
        while not lines.read().startswith(_TAG):
            pass
    except OSError as error:
        raise IMAPClientAbortError(error) from None
    return True


def _is_change(line: bytes, messages: int) -> bool:
    change = _CHANGE.match(line)
    return change is not None and (change[2].upper() != b"EXISTS" or int(change[1]) != messages)


class _Lines:
    """Reads a byte at a time, so that whatever follows the IDLE is left for imapclient."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._begun = connection, bytearray()

    def read(self) -> bytes:
        while not self._begun.endswith(b"\n"):
            byte = self._connection.recv(1)
            if not byte:
                raise ConnectionError("the server closed the connection")
            self._begun += byte
        line, self._begun = bytes(self._begun), bytearray()
        return line
