"""A real Dovecot 2.3 on loopback, and a relay in front of it that can meddle."""

import grp
import os
import pwd
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import trustme
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from imapclient import IMAPClient

PASSWORD = 'pass "wörd"'
ASCII_PASSWORD = "secret"
CAPABILITIES = {"MOVE": None, "UIDPLUS": "IMAP4rev1 UIDPLUS AUTH=PLAIN", "neither": "IMAP4rev1 AUTH=PLAIN"}
JUNK = "Courrier indésirable"

_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:~/Maildir
mailbox_idle_check_interval = 1s
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {login_user}
{extra}
passdb {{
  driver = passwd-file
  args = {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox "{junk}" {{
    special_use = \\Junk
    auto = create
  }}
}}
"""

LZ4 = "mail_plugins = zlib\nplugin {\n  zlib_save = lz4\n}\n"


def mail_crypt(folder, version=2):
    """The settings that encrypt every message, with a new key that is kept in the folder."""
    key = ec.generate_private_key(ec.SECP256R1())
    (folder / "private.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    (folder / "public.pem").write_bytes(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    keys = "".join(f"  mail_crypt_global_{kind}_key = <{folder}/{kind}.pem\n" for kind in ("private", "public"))
    return f"mail_plugins = mail_crypt\nplugin {{\n{keys}  mail_crypt_save_version = {version}\n}}\n"


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


class Dovecot:
    """Any user from user0 to user999 can sign in with PASSWORD, and ascii0 to ascii9 with ASCII_PASSWORD."""

    def __init__(self, program, folder, capabilities=None, extra="", junk=JUNK):
        self.folder, (self.port, self.tls_port) = folder, _free_ports()
        self.ca_file = folder / "ca.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        owner = pwd.getpwnam("dovecot") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        (folder / "mail").mkdir()
        os.chown(folder / "mail", owner.pw_uid, owner.pw_gid)
        self._passwords = {f"user{n}": PASSWORD for n in range(1_000)} | {
            f"ascii{n}": ASCII_PASSWORD for n in range(10)
        }
        (folder / "passwords").write_text(
            "".join(f"{user}:{{PLAIN}}{word}\n" for user, word in self._passwords.items())
        )
        settings = _SETTINGS.format(
            folder=folder,
            user=owner.pw_name,
            group=grp.getgrgid(owner.pw_gid).gr_name,
            login_user="dovenull" if os.geteuid() == 0 else owner.pw_name,
            port=self.port,
            tls_port=self.tls_port,
            junk=junk,
            extra=f"imap_capability = {capabilities}\n{extra}" if capabilities else extra,
        )
        (folder / "dovecot.conf").write_text(settings)
        self._process = subprocess.Popen([program, "-F", "-c", folder / "dovecot.conf"])
        while True:
            assert self._process.poll() is None, "Dovecot did not start"
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                break
            time.sleep(0.05)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def client(self, user):
        client = IMAPClient("127.0.0.1", self.port, ssl=False, timeout=60)
        client.plain_login(user, self._passwords[user])
        return client


@contextmanager
def relay(port, before_command, edit_reply=lambda line: line):
    """Yields a port that leads to `port`.

    `before_command(line)` may act. It returns True to cut the connection, or bytes to answer in the server's place.
    """

    def replies(server, client):
        with suppress(OSError):
            for line in server.makefile("rb"):
                client.sendall(edit_reply(line))

    def accept():
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                with client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    threading.Thread(target=replies, args=(server, client), daemon=True).start()
                    try:
                        for line in client.makefile("rb"):
                            if (answer := before_command(line)) is True:
                                break
                            (client if answer else server).sendall(answer or line)
                    finally:
                        server.shutdown(socket.SHUT_RDWR)
                        client.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
