"""A throwaway Debian machine, made of this one with namespaces, where the docs' commands run as written.

Its network is a loopback device alone, so nothing can reach it or be relayed from it. Its changes to
/etc, /usr and /var are kept in memory, and its processes end with it.
"""

import imaplib
import os
import smtplib
import socket
import subprocess
import sys
from pathlib import Path

import psutil
from support import ROOT, SPAMNB, absent, code_blocks, program, run

HERE = Path(__file__).parent
PACKAGES = Path(os.environ.get("UNPACKED_POSTFIX", "/opt/unpacked-postfix"))
"""Debian's postfix conflicts with Exim, so .ci/unpack-postfix puts its files here."""

_PASS_A_SOCKET = (
    "import socket; made = socket.socket(); socket.send_fds(socket.socket(fileno=0), [b's'], [made.fileno()])"
)


class Machine:
    def __init__(self, folder, *, postfix):
        namespaces = [program("unshare"), "--mount", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
        if os.geteuid() or run(*namespaces, "true", code=None).returncode:
            absent("root, and the right to make namespaces")
        if run("sh", "-c", '"$0" --version', SPAMNB, code=None, cwd="/", user=65534, extra_groups=[]).returncode:
            absent("a Python and an install of spamnb that users other than root can run")
        if postfix and not (PACKAGES / "usr/sbin/postfix").exists():
            absent("Postfix, from .ci/unpack-postfix")
        program("ip")
        self.home = folder / "home"
        self.home.mkdir()
        self._environment = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/sbin:/usr/bin"}
        command = [*namespaces, "sh", "-e", HERE / "machine.sh", folder / "changes", SPAMNB, *[PACKAGES] * postfix]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment)
        assert self._process.stdout.readline() == b"up\n"
        (self._init,) = psutil.Process(self._process.pid).children()
        self._enter = [program("nsenter"), f"--target={self._init.pid}", "--mount", "--net", "--uts", "--ipc", "--pid"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def sh(self, script, **options):
        """In the checkout, as root."""
        return run(*self._enter, "sh", "-ec", f"cd '{ROOT}'\n{script}", env=self._environment, **options)

    def follow(self, page, heading):
        return self.sh("".join(code_blocks(page, heading)))

    def export(self, name, value):
        self._environment[name] = value

    def connect(self, port):
        """A socket stays in the network that it was made in."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            subprocess.run([*self._enter, sys.executable, "-ISc", _PASS_A_SOCKET], stdin=theirs, check=True)
            client = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        client.settimeout(60)
        client.connect(("127.0.0.1", port))
        return client

    def smtp(self, port=25):
        client = smtplib.SMTP(local_hostname="sender.example")
        client.sock = self.connect(port)
        assert client.getreply()[0] == 220
        client.ehlo()
        return client

    def imap(self, user, password):
        machine = self

        class Client(imaplib.IMAP4):
            def _create_socket(self, timeout):
                return machine.connect(143)

        client = Client()
        client.login(user, password)
        return client
