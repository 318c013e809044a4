"""The settings file, and where a value comes from: a flag, else the environment, else the file."""

import os
import re
from pathlib import Path
from typing import Any

from spamnb.errors import ModelError, SpamnbError
from spamnb.lists import Lists
from spamnb.verdict import Cutoffs

_KEYS: dict[str, type] = {
    "model": str,
    "base": str,
    **dict.fromkeys(("ham_cutoff", "spam_cutoff", "false_positive_rate"), float),
    **dict.fromkeys(("allow", "block", "trusted_authserv_ids"), list),
    "history_days": int,
    "sweep": dict,
    "imap": dict,
    "maildir": dict,
    "serve": dict,
}
_MAILBOX_KEYS: dict[str, type] = {
    **dict.fromkeys(("junk", "unsure_folder", "sent_folder", "model"), str),
    **dict.fromkeys(("ham_folders", "skip_folders"), list),
    "weekly_digest": bool,
}
_ACCOUNT_KEYS: dict[str, dict[str, type]] = {
    "imap": {
        **dict.fromkeys(("host", "user", "password_command", "token_command", "ca_file"), str),
        **dict.fromkeys(("starttls", "no_tls", "keyring"), bool),
        "port": int,
        **_MAILBOX_KEYS,
    },
    "maildir": {"path": str, **_MAILBOX_KEYS},
}
TABLE_KEYS = {
    "serve": "milter http listen socket socket_mode allow token_file allow_tell user_models local_part_users "
    "site_reports judge_at_delivery aliases judge_authenticated reject_above quarantine_above observe history workers "
    "max_size timeout max_connections".split(),
    "sweep": ["quiet_learning", "quiet_days"],
}
"""The keys of the commands' own tables. The commands check them; this list only helps to place a stray key."""
AT_THE_TOP = "at the top of the file, above the first line in square brackets"
UNNAMED_ACCOUNT = "default"
"""The name of the account whose keys are directly in [imap] or [maildir]."""
# A quarter: long enough for `stats` to show a trend.
_HISTORY_DAYS = 90
_KINDS = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}
_KINDS |= {list: 'a list of texts in quotes, such as ["a", "b"]', dict: "a table"}
# No file is meant by these, wherever in a path they stand: by then the path may have been made absolute.
_URL_REMAINS = r"""(?isx)
    ://
    | \b (?:rediss?|valkeys?|unix) (?: [:;]+[/\\] | //[^/]*: )
    | (?:^|/) [\s'"`<]* :[^/]*@
    | :[^/]*@[\w.-]+:\d+ (?:/\d*)? (?:\?|\W*$)
    | [?&]password=
"""
# These could be a new file's name, but are more likely a URL without its scheme or its slashes.
_URL_WITHOUT_SCHEME = r"""(?isx) (?!.*\.joblib$) \W* (?:
    (?:rediss?|redis\+unix) (?::|//)
    | [\w.+-]*:.*@
    | (?:localhost|[\d.]{7,}):\d+ (?:/|\W*$)
    | [\w.-]+:6379\b
    | .*@[\w.-]+/\d{1,2} (?:\?|\W*$)
)"""
# So could these, in any folder: PASSWORD@HOST:PORT, and the password=... of other programs' connection strings.
_PASSWORD_AND_SERVER = r"""(?isx) (?!.*\.joblib$) .* (?:
    @ (?: [\w.-]+:\d+ | (?:\d+(?:\.\d+){3} | \[[\da-f:.]+\]) (?::\d+)? ) (?:/\d*)? (?:[?,;]|\W*$)
    | \bpassword\s*=
)"""


class Config:
    """The user's settings file, checked. Each value can be overridden by the environment or a flag."""

    def __init__(self, *, reads_file: bool = True, may_be_new: bool = False) -> None:
        named = os.environ.get("SPAMNB_CONFIG")
        self.path = Path(named) if named else _folder("user_config_path") / "config.toml"
        must_exist = bool(named) and not may_be_new
        self._values = self._checked(self._read(must_exist=must_exist), _KEYS, "") if reads_file else {}

    def model_path(self, flag: str | Path | None, account: dict[str, Any] | None = None) -> Path | str:
        """The model's file or URL."""
        return self._place("model", flag, account or {}) or data_folder() / "model.joblib"

    def base_path(self, flag: str | None) -> Path | str | None:
        """The file or URL of the base that the model lies over, if one is set."""
        return self._place("base", flag, {})

    def cutoffs(self, ham: float | None = None, spam: float | None = None, rate: float | None = None) -> Cutoffs:
        """The cut-offs, given those that flags set."""
        if ham is None and (ham := _variable("ham_cutoff")) is None:
            ham = self._values.get("ham_cutoff")
        # A spam cut-off and a false-positive rate answer one question, so both come from one place.
        if spam is None and rate is None:
            spam, rate = _variable("spam_cutoff"), _variable("false_positive_rate")
        if spam is None and rate is None:
            spam, rate = self._values.get("spam_cutoff"), self._values.get("false_positive_rate")
        default = Cutoffs()
        spam, rate = (default.spam, rate) if spam is None else (spam, None)
        # A low spam cut-off takes the default ham cut-off down with it.
        return Cutoffs(min(default.ham, spam) if ham is None else ham, spam, rate).checked()

    def lists(self) -> Lists:
        """The allow and block lists, and the servers whose authentication results count."""
        try:
            return Lists.of(*(self._values.get(key, ()) for key in ("allow", "block", "trusted_authserv_ids")))
        except SpamnbError as error:
            has_network = any(re.fullmatch(r"[\da-f.:]+/\d+", entry) for entry in self._values.get("allow", ()))
            hint = ". The networks that may connect to a server belong under [serve]" * has_network
            raise SpamnbError(f"{self.path}: {error}{hint}") from None

    def history_days(self) -> int:
        """0 if no history is to be kept."""
        days: int = self._values.get("history_days", _HISTORY_DAYS)
        if days < 0:
            raise SpamnbError(f"{self.path}: 'history_days' must be 0 or more")
        return days

    def sets(self, key: str) -> bool:
        """Whether the file has this top-level key."""
        return key in self._values

    def check(self) -> None:
        """Raise SpamnbError if a value that every sweep needs is unfit."""
        self.cutoffs()
        self.lists()
        self.history_days()

    def table(self, name: str, keys: dict[str, type]) -> dict[str, Any]:
        """A command's own table, such as [serve], checked against that command's keys."""
        return self._checked(self._values.get(name, {}), keys, f"{name}.")

    def fingerprint(self) -> str:
        """A digest of all the values that a server reads. Comments and the order of the keys do not change it."""
        import hashlib
        import json

        values = {key: value for key, value in self._values.items() if key not in ("sweep", *_ACCOUNT_KEYS)}
        return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()

    def accounts(self, kind: str) -> dict[str, dict[str, Any]]:
        """The settings of each 'imap' or 'maildir' account, by its name."""
        return dict(self._values.get(kind, {}))

    def with_only(self, account: str) -> "Config":
        """The same settings, without any account but the one of this name."""
        import copy

        narrowed = copy.copy(self)
        narrowed._values = self._values | {  # noqa: SLF001
            kind: {name: settings for name, settings in self.accounts(kind).items() if name == account}
            for kind in _ACCOUNT_KEYS
        }
        return narrowed

    def accounts_in(self, text: str) -> dict[str, dict[str, dict[str, Any]]]:
        """The accounts of each kind that the file would hold if this were its text."""
        import tomllib

        values = self._checked(tomllib.loads(text), _KEYS, "")
        return {kind: values.get(kind, {}) for kind in _ACCOUNT_KEYS}

    def account(self, name: str | None, host: str | None, user: str | None) -> dict[str, Any]:
        """The named IMAP account; or else the only one that fits, so that no password goes to another's host."""
        accounts = self.accounts("imap")
        if name is None:
            wanted = {key: value for key, value in (("host", host), ("user", user)) if value}
            accounts = {
                known: account
                for known, account in accounts.items()
                if all(account.get(key, value) == value for key, value in wanted.items())
            }
            if len(accounts) < 2:
                return next(iter(accounts.values()), {})
            # A command that was written for a lone [imap] table goes on working when another account is added.
            if UNNAMED_ACCOUNT in accounts and not wanted:
                return accounts[UNNAMED_ACCOUNT]
        elif name in accounts:
            return accounts[name]
        raise SpamnbError(f"give --account one of the accounts in {self.path}: {', '.join(accounts) or 'it has none'}")

    def _place(self, key: str, flag: str | Path | None, account: dict[str, Any]) -> Path | str | None:
        if chosen := flag or os.environ.get(f"SPAMNB_{key.upper()}"):
            return chosen if is_url(chosen) else Path(chosen).expanduser()
        if in_file := account.get(key) or self._values.get(key):
            return in_file if is_url(in_file, self.path.parent) else self.path.parent / Path(in_file).expanduser()
        return None

    def _read(self, *, must_exist: bool) -> dict[str, Any]:
        if not must_exist and not os.path.exists(self.path):
            return {}
        import tomllib

        text = ""
        try:
            return tomllib.loads(text := self.path.read_text("utf-8-sig"))
        except OSError as error:
            raise SpamnbError(f"cannot read the settings file {self.path}: {error.strerror}") from None
        except ValueError as error:
            twice = re.match(r"Cannot overwrite a value \(at line (\d+)", str(error))
            key = twice and re.match(r"\s*([\w-]+)\s*=", text.split("\n")[int(twice[1]) - 1])
            hint = f"; '{key[1]}' is set twice in one table" if key else ""
            raise SpamnbError(f"the settings file {self.path} is not valid TOML in UTF-8: {error}{hint}") from None

    def _checked(self, table: dict[str, Any], keys: dict[str, type], prefix: str) -> dict[str, Any]:
        values = {}
        for written, value in table.items():
            key = key_of(written)
            if key not in keys:
                raise SpamnbError(f"{self.path}: {_why_unknown(written, prefix, keys)}")
            value = float(value) if keys[key] is float and type(value) is int else value
            if type(value) is not keys[key] or (isinstance(value, list) and not all(type(v) is str for v in value)):
                raise SpamnbError(f"{self.path}: '{prefix}{written}' must be {_KINDS[keys[key]]}")
            values[key] = self._accounts(key, value) if key in _ACCOUNT_KEYS and isinstance(value, dict) else value
        return values

    def _accounts(self, kind: str, table: dict[str, Any]) -> dict[str, dict[str, Any]]:
        keys = _ACCOUNT_KEYS[kind]
        named = {name: account for name, account in table.items() if isinstance(account, dict)}
        unnamed = {key: value for key, value in table.items() if key not in named}
        if unnamed and UNNAMED_ACCOUNT in named:
            raise SpamnbError(
                f"{self.path}: [{kind}] and [{kind}.{UNNAMED_ACCOUNT}] are one account: rename the second"
            )
        accounts = {UNNAMED_ACCOUNT: self._checked(unnamed, keys, f"{kind}.")} if unnamed else {}
        return accounts | {name: self._checked(account, keys, f"{kind}.{name}.") for name, account in named.items()}


def _why_unknown(written: str, prefix: str, keys: dict[str, type]) -> str:
    key, where = key_of(written), f"under [{prefix[:-1]}]" if prefix else "at the top"
    homes = [AT_THE_TOP] if _KEYS.get(key, dict) is not dict else []
    homes += [f"under [{name}]" for name, known in TABLE_KEYS.items() if key in known]
    homes += [f"under an [{kind}.NAME] account" for kind, known in _ACCOUNT_KEYS.items() if key in known and not homes]
    if homes:
        return f"unknown key '{prefix}{written}': it stands {where}, but it belongs {homes[0]}"
    return f"unknown key '{prefix}{written}'; the keys are {', '.join(sorted(keys))}"


def key_of(written: str) -> str:
    """The key that a user means, in whatever letter case and with hyphens or underscores."""
    return written.lower().replace("-", "_")


def is_url(location: object, folder: Path | str = "") -> bool:
    """Whether a model's location names a server, not a file. A relative path starts from `folder`.

    Raises ModelError for a mistyped URL, which as a file's name would give its password away.
    """
    if isinstance(location, str) and re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]+://", location):
        return True
    if isinstance(location, str | Path) and _is_mistyped_url(location, folder):
        raise ModelError(
            "a model's location looks like a mistyped URL. It is not shown, because it may contain a password. "
            "For Redis, write redis://[USER:PASSWORD@]HOST[:PORT][/DB] with no quotes in it. "
            "For a file, choose a simpler name, such as model.joblib"
        )
    return False


def _is_mistyped_url(location: str | Path, folder: Path | str) -> bool:
    text = str(location)
    # This saves `filter` from compiling the patterns for a usual path.
    signs = (":", "//", "?") if text.endswith(".joblib") else (":", "//", "?", "@", "=")
    if not any(sign in text for sign in signs):
        return False
    if re.search(_URL_REMAINS, text):
        return True
    is_bare = isinstance(location, str) and not text.startswith(("/", "./", "../", "~"))
    is_doubtful = re.match(_PASSWORD_AND_SERVER, text) or (is_bare and re.match(_URL_WITHOUT_SCHEME, text))
    # A model that already has such a name must still open.
    return bool(is_doubtful) and not os.path.exists(os.path.join(folder, os.path.expanduser(text)))


def data_folder() -> Path:
    """The user's folder for models and other data."""
    return _folder("user_data_path")


def _variable(key: str) -> float | None:
    name = f"SPAMNB_{key.upper()}"
    try:
        return float(os.environ[name]) if os.environ.get(name) else None
    except ValueError:
        example = 0.001 if key == "false_positive_rate" else 0.99
        raise SpamnbError(f"{name} must be a number from 0 to 1, such as {example}") from None


def _folder(kind: str) -> Path:
    import platformdirs

    folder: Path = getattr(platformdirs, kind)("spamnb")
    return folder
