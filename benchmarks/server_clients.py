"""A client for each protocol, light enough to leave the cores to the server. Each says whether it was served."""

import re
import socket
import struct
from pathlib import Path

_FIELD = re.compile(rb"(?m)^([!-9;-~]+):(.*(?:\n[ \t].*)*)")
_MILTER_CHUNK = 65_535


def spamd(folder: Path, raw: bytes, label: str = "") -> bool:
    head = f"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: {label}" if label else "PROCESS SPAMC/1.5"
    reply = _exchange(folder / "spamd", f"{head}\r\nContent-length: {len(raw)}\r\n\r\n".encode() + raw)
    return b"DidSet" in reply if label else b"; probability=" in reply


def http(folder: Path, raw: bytes, label: str = "") -> bool:
    target = f"/learn?input=mail&label={label}" if label else "/classify"
    head = f"POST {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {len(raw)}\r\n\r\n"
    return (b'"changed": true' if label else b'"probability"') in _exchange(folder / "http", head.encode() + raw)


def milter(folder: Path, raw: bytes) -> bool:
    head, _, body = raw.partition(b"\n\n")
    commands = [b"O" + struct.pack("!LLL", 6, 0x1FF, 0x1FFFFF), b"M<a@example.org>\0", b"R<b@example.org>\0"]
    commands += [b"L%s\0%s\0" % field for field in _FIELD.findall(head.replace(b"\0", b""))]
    commands += [b"B" + body[start : start + _MILTER_CHUNK] for start in range(0, len(body), _MILTER_CHUNK)]
    packets = b"".join(len(command).to_bytes(4) + command for command in (*commands, b"E", b"Q"))
    return b"; probability=" in _exchange(folder / "milter", packets)


def _exchange(path: Path, request: bytes) -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(path))
            client.sendall(request)
            return b"".join(iter(lambda: client.recv(1 << 16), b""))
    except OSError:
        return b""
