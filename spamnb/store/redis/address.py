"""A Redis URL, taken apart. No error quotes the URL, for a mistyped one may have its password anywhere."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from spamnb.errors import ModelError

_SCHEMES = {"redis": "redis", "rediss": "rediss", "redis+unix": "redis+unix", "unix": "redis+unix"}
_TLS_FILES = ("ca_file", "cert_file", "key_file")
_OPTIONS = ("db", "prefix", "timeout", "password_file", *_TLS_FILES)
_FORM = "redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or redis+unix:///PATH"
_PREFIX = re.compile(r"[A-Za-z0-9_.:@+-]+")
_PORT, _DEFAULT_PREFIX = 6379, "spamnb"
# Many times the longest that spamnb itself keeps Redis busy, and a short wait for a mail server.
_TIMEOUT_SECONDS = 2.0


@dataclass(frozen=True)
class Address:
    """Where a model is in Redis, and how to log in."""

    scheme: str
    host: str
    """Or the socket's path."""
    port: int
    db: int
    user: str
    prefix: str
    timeout: float
    tls_files: tuple[tuple[str, str], ...]
    password: str = field(repr=False)
    password_file: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Take a URL apart. Raises ModelError."""
        try:
            return cls._parse(url.strip())
        except ValueError:
            raise ModelError(
                f"the model's URL is not of the form {_FORM}; in a password, write / ? # as %2F %3F %23"
            ) from None

    @classmethod
    def _parse(cls, url: str) -> "Address":
        parts = urlsplit(url)
        scheme = _SCHEMES.get(parts.scheme)
        is_socket = scheme == "redis+unix"
        host = unquote(parts.path) if is_socket else parts.hostname
        if not (scheme and host) or parts.fragment or (is_socket and parts.hostname) or "@" in parts.path:
            raise ValueError
        options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
        if options.keys() - _OPTIONS:
            raise ModelError(f"the model's URL has an unknown option; the options are {', '.join(_OPTIONS)}")
        if scheme != "rediss" and options.keys() & _TLS_FILES:
            raise ModelError(f"{', '.join(_TLS_FILES)} are for TLS: begin the model's URL with rediss://")
        if not _PREFIX.fullmatch(prefix := options.get("prefix", _DEFAULT_PREFIX)):
            raise ModelError("the prefix in the model's URL may have only letters, digits and _ . : @ + -")
        timeout = options.get("timeout", str(_TIMEOUT_SECONDS))
        if not re.fullmatch(r"\d{0,4}\.?\d{1,3}", timeout) or not float(timeout):
            raise ModelError("the timeout in the model's URL must be a number of seconds above 0")
        return cls(
            scheme,
            host,
            0 if is_socket else parts.port or _PORT,
            int(options.get("db") or ("" if is_socket else parts.path.strip("/")) or 0),
            unquote(parts.username or ""),
            prefix,
            float(timeout),
            tuple((name, _absolute(options[name])) for name in _TLS_FILES if options.get(name)),
            unquote(parts.password or ""),
            _absolute(options["password_file"]) if options.get("password_file") else "",
        )

    def key(self, name: str) -> str:
        """Return the Redis key of one part of the model."""
        return f"{self.prefix}:{name}"

    def under(self, name: str) -> "Address":
        """Of a model that belongs to this one: a user's, or a backup."""
        return replace(self, prefix=f"{self.prefix}:{name}")

    def server(self) -> str:
        """With the database, and nothing secret."""
        return self._url("", {})

    def name(self) -> str:
        """Return the URL that is shown to people."""
        return self._url("", self._prefix_option())

    def location(self) -> str:
        """All that reaches it but the password."""
        return self._url(quote(self.user, safe=""), self._prefix_option() | dict(self.tls_files))

    def private_location(self) -> str:
        """Return the URL with its password, which must never be shown or stored."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        more = {"timeout": f"{self.timeout:.3f}", "password_file": self.password_file}
        return self._url(login, self._prefix_option() | dict(self.tls_files) | more)

    def find_password(self) -> str | None:
        """From the URL, else the file that it names, else the environment."""
        if self.password:
            return self.password
        if not self.password_file and (password := os.environ.get("SPAMNB_REDIS_PASSWORD")):
            return password
        if not (path := self.password_file or os.environ.get("SPAMNB_REDIS_PASSWORD_FILE")):
            return None
        try:
            return Path(path).read_text("utf-8-sig", errors="replace").strip("\r\n")
        except OSError as error:
            raise ModelError(f"cannot read Redis's password from {path}: {error.strerror}") from None

    def _prefix_option(self) -> dict[str, str]:
        return {} if self.prefix == _DEFAULT_PREFIX else {"prefix": self.prefix}

    def _url(self, login: str, options: dict[str, str]) -> str:
        if self.scheme == "redis+unix":
            place, options = quote(self.host), ({"db": str(self.db)} if self.db else {}) | options
        else:
            host = f"[{self.host}]" if ":" in self.host else self.host
            place = f"{host}:{self.port}/{self.db}"
        query = urlencode(options, safe="/:@+", quote_via=quote)
        url = f"{self.scheme}://{login}@{place}" if login else f"{self.scheme}://{place}"
        return f"{url}?{query}" if query else url


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
