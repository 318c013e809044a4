"""Opens the sockets, and says who may use them."""

import ipaddress
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from spamnb.errors import SpamnbError
from spamnb.servers.policy import Network, Policy

Address = Path | tuple[str, int]
_BACKLOG = 1_024


class Listener(NamedTuple):
    """A listening socket, with its protocol and its address as text."""

    protocol: str
    socket: socket.socket
    where: str


@contextmanager
def listening(protocol: str, address: Address, mode: int) -> Iterator[Listener]:
    """Listen on a Unix socket or a TCP address for the length of the block. Call `check` first."""
    if isinstance(address, Path):
        with _unix_socket(address, mode) as opened:
            yield Listener(protocol, opened, str(address))
    else:
        with _tcp_socket(*address) as opened:
            yield Listener(protocol, opened, "{}:{}".format(*opened.getsockname()))


@contextmanager
def _unix_socket(path: Path, mode: int) -> Iterator[socket.socket]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
            else:
                raise SpamnbError(f"another server is listening on {path}: stop it, or choose another path")
    with socket.socket(socket.AF_UNIX) as listener:
        # The mode must hold from the moment that the socket exists.
        umask = os.umask(0o777 & ~mode)
        try:
            listener.bind(str(path))
        except OSError as error:
            raise SpamnbError(f"cannot listen on {path}: {error.strerror or error}") from None
        finally:
            os.umask(umask)
        listener.listen(_BACKLOG)
        ours = path.stat()
        try:
            yield listener
        finally:
            # A successor may have taken the name while we finished our requests.
            if path.exists() and os.path.samestat(ours, path.stat()):
                path.unlink()


def check(protocol: str, address: Address, policy: Policy) -> None:
    """Raise SpamnbError if it is wrong to listen there with this policy. Nothing is opened."""
    if isinstance(address, Path):
        if os.path.lexists(address) and not address.is_socket():
            raise SpamnbError(f"{address} exists and is not a socket: choose another path")
        return
    is_open = not ipaddress.ip_address(_resolved(*address)[1][0]).is_loopback
    if is_open and not policy.allowed:
        raise SpamnbError(f"{address[0]} is not a loopback address: list the clients that may connect, with --allow")
    if is_open and protocol == "http" and not policy.token:
        raise SpamnbError(f"{address[0]} is not a loopback address: HTTP there needs a token, from --token-file")


def _tcp_socket(host: str, port: int) -> socket.socket:
    family, address = _resolved(host, port)
    try:
        return socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        raise SpamnbError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except OSError as error:
        raise SpamnbError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return family, address


def is_allowed(peer: object, allowed: Sequence[Network]) -> bool:
    """Return whether --allow admits a client. A Unix socket's clients have no address, so its mode decides."""
    if not allowed or not isinstance(peer, tuple):
        return True
    return any(ipaddress.ip_address(peer[0]) in network for network in allowed)
