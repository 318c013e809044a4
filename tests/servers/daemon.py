"""A running `spamnb serve`, and a client for each of its protocols."""

import http.client
import json
import re
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import psutil
from support import HAM, PHISH, SPAMNB, program, run, wait_until

SPAM_RAW, HAM_RAW = PHISH.read_bytes(), HAM[0].read_bytes()
LOOPBACK = "127.0.0.1:0"
EVERY_LISTENER = ("--milter", LOOPBACK, "--http", LOOPBACK)
_LISTENING = re.compile(r"(?m)^spamnb: (?:(\w+) )?listening on (.*)\n")


class Daemon:
    """Always has a spamd listener, which is announced last."""

    def __init__(self, folder, flags):
        self.path, self.log = folder / "s.sock", Path(tempfile.mkdtemp(dir=folder), "log")
        where = [] if "--listen" in flags else ["--socket", self.path]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen([SPAMNB, "serve", *where, *flags], stderr=log)
        wait_until(lambda: "spamnb: listening on" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.addresses = {name or "spamd": where for name, where in _LISTENING.findall(self.log.read_text())}

    def port(self, protocol):
        return int(self.addresses[protocol].rpartition(":")[2])

    def children(self):
        return psutil.Process(self.process.pid).children()

    def logs(self, text, times=1):
        """A line is logged just after its reply is sent."""
        wait_until(lambda: self.log.read_text().count(text) >= times)
        return self.log.read_text().count(text) == times

    def reload(self):
        before = self.log.read_text().count("reloaded the settings")
        self.process.send_signal(signal.SIGHUP)
        assert self.logs("reloaded the settings", before + 1)

    def connect(self, protocol="spamd"):
        is_path = "/" in self.addresses[protocol]
        client = socket.socket(socket.AF_UNIX if is_path else socket.AF_INET)
        client.settimeout(60)
        client.connect(self.addresses[protocol] if is_path else ("127.0.0.1", self.port(protocol)))
        return client

    def send(self, data, protocol="spamd"):
        with self.connect(protocol) as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def ask(self, verb, raw, *headers):
        return self.send(request(verb, raw, *headers))

    def spamc(self, *flags, stdin=SPAM_RAW, code=0):
        return run(program("spamc"), "-x", "-U", self.path, *flags, stdin=stdin, code=code)

    def http(self, target, body=None, headers=None):
        """The status, and the JSON or text."""
        client = http.client.HTTPConnection("127.0.0.1", self.port("http"), timeout=60)
        client.request("GET" if body is None else "POST", target, body, headers or {})
        with client.getresponse() as reply:
            content = reply.read()
        client.close()
        is_json = reply.headers["Content-Type"] == "application/json"
        return reply.status, json.loads(content) if is_json else content.decode()

    def milter(self, raw, **envelope):
        with self.connect("milter") as client:
            return MailServer(client).deliver(raw, **envelope)


def request(verb, raw, *headers, version="1.5"):
    return "\r\n".join([f"{verb} SPAMC/{version}", f"Content-length: {len(raw)}", *headers, "", ""]).encode() + raw


def packet(command, data=b""):
    return struct.pack("!L", len(data) + 1) + command + data


class MailServer:
    """The other end of the milter protocol. It edits a message's headers as Postfix would."""

    _KEEPS_SPACE, _SILENT_HEADER, _SILENT_BODY = 0x100000, 0x80, 0x80000

    def __init__(self, client, version=6, steps=0x1FFFFF):
        self._client, self._stream = client, client.makefile("rb")
        client.sendall(packet(b"O", struct.pack("!LLL", version, 0x1FF, steps)))
        self._steps = struct.unpack("!LLL", self._reply()[1])[2]

    def deliver(self, raw, **envelope):
        self.begin(**envelope)
        return self.finish(raw)

    def begin(self, to=("bo@example.net",), login=""):
        self._client.sendall(packet(b"D", b"M{mail_addr}\0\xc3\xa9@example.org\0{auth_authen}\0%s\0" % login.encode()))
        self.command(b"M", b"<ada@example.org>\0SIZE=1\0")
        for address in to:
            self.command(b"R", f"<{address}>\0".encode())

    def finish(self, raw):
        """The headers as edited, and the replies that are no edits."""
        head = re.match(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)*", raw)[0]
        fields = re.findall(rb"(?m)^([!-9;-~]+):(.*(?:\n[ \t].*)*)", head.replace(b"\r\n", b"\n"))
        body = re.sub(rb"\r?\n", b"\r\n", raw[len(head) :]).removeprefix(b"\r\n")
        for name, value in fields:
            given = value if self._steps & self._KEEPS_SPACE else value.removeprefix(b" ")
            self.command(b"L", b"%s\0%s\0" % (name, given), silent=self._SILENT_HEADER)
        for start in range(0, len(body), 65_535):
            self.command(b"B", body[start : start + 65_535], silent=self._SILENT_BODY)
        self._client.sendall(packet(b"D", b"Ei\0A1B2C3\0") + packet(b"E"))
        others = []
        while not others or others[-1][0] not in b"cy":
            command, data = self._reply()
            if command not in b"im":
                others.append((command, data))
                continue
            index, (name, value, _) = int.from_bytes(data[:4]), data[4:].split(b"\0")
            if command == b"i":
                fields.insert(index, (name, value if self._steps & self._KEEPS_SPACE else b" " + value))
            else:
                del fields[[n for n, field in enumerate(fields) if field[0].lower() == name.lower()][index - 1]]
        return b"".join(b"%s:%s\n" % field for field in fields), others

    def command(self, letter, data=b"", silent=0):
        self._client.sendall(packet(letter, data))
        assert self._steps & silent or self._reply() == (b"c", b"")

    def _reply(self):
        data = self._stream.read(int.from_bytes(self._stream.read(4)))
        assert data, "the milter hung up"
        return data[:1], data[1:]


def header(raw, name="X-Spamnb"):
    """Its only value, or None."""
    values = re.findall(rf"(?im)^{name}: ?([^\r\n]*)", re.split(r"\n\r?\n", raw.decode(errors="replace"))[0])
    assert len(values) < 2
    return values[0] if values else None


def points(raw):
    return float(re.search(r"score=(\S+)", header(raw, "X-Spam-Status"))[1])
