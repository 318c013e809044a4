"""Opens the socket, and says who may use it."""

import ipaddress
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spamnb.errors import SpamnbError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
BACKLOG = 1_024


@contextmanager
def unix_socket(path: Path, mode: int) -> Iterator[socket.socket]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
            else:
                raise SpamnbError(f"another server is listening on {path}: stop it, or choose another --socket")
    elif os.path.lexists(path):
        raise SpamnbError(f"{path} exists and is not a socket: choose another --socket")
    with socket.socket(socket.AF_UNIX) as listener:
        # The mode must hold from the moment that the socket exists.
        umask = os.umask(0o777 & ~mode)
        try:
            listener.bind(str(path))
        except OSError as error:
            raise SpamnbError(f"cannot listen on {path}: {error.strerror or error}") from None
        finally:
            os.umask(umask)
        listener.listen(BACKLOG)
        ours = path.stat()
        try:
            yield listener
        finally:
            # A successor may have taken the name while we finished our requests.
            if path.exists() and os.path.samestat(ours, path.stat()):
                path.unlink()


def tcp_socket(host: str, port: int, allowed: Sequence[Network]) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not allowed and not ipaddress.ip_address(address[0]).is_loopback:
            raise SpamnbError(f"{host} is not a loopback address: list the clients that may connect, with --allow")
        return socket.create_server(address, family=family, backlog=BACKLOG)
    except OSError as error:
        raise SpamnbError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def is_allowed(peer: object, allowed: Sequence[Network]) -> bool:
    if not allowed:
        return True
    return isinstance(peer, tuple) and any(ipaddress.ip_address(peer[0]) in network for network in allowed)
