"""Reads and checks all that `serve` is asked to do: at its start, for --check, and at each reload."""

import ipaddress
import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import click

from spamnb import limits
from spamnb.cli.shared import common, serve_options
from spamnb.config import AT_THE_TOP, Config, data_folder, is_url
from spamnb.engine import Engine
from spamnb.errors import LostModelError, SpamnbError, UnreachableError
from spamnb.history import HistorySettings
from spamnb.servers import aliases, listening
from spamnb.servers.listening import Address
from spamnb.servers.policy import Network, Policy
from spamnb.servers.settings import Settings

# Too long to guess over a network, and only what a header can carry.
_TOKEN = re.compile(r"[!-~]{16,}")
# Other mail is waiting, so a server gives up on a locked history sooner than a command does.
_HISTORY_WAIT_SECONDS = 0.25
_FOR_THE_MILTER = ("reject_above", "quarantine_above", "observe", "judge_authenticated", "judge_at_delivery", "aliases")
_TAKEN_AS_GIVEN = ("allow_tell", "timeout", "max_connections", *_FOR_THE_MILTER)


class Fixed(NamedTuple):
    """The options that only a restart can change."""

    milter: Address | None
    http: Address | None
    listen: Address | None
    socket: Address | None
    socket_mode: int
    workers: int | None
    local_part_users: bool

    def addresses(self) -> list[tuple[str, Address]]:
        """Return each listener's protocol and address."""
        named = (("milter", self.milter), ("http", self.http), ("spamd", self.listen), ("spamd", self.socket))
        return [(name, address) for name, address in named if address] or [("spamd", data_folder() / "spamd.sock")]


class Plan(NamedTuple):
    """What a server is to do."""

    path: Path
    """The settings file, which may not exist."""
    model: str
    has_had_model: bool
    """Whether that model has existed at the start or at any reload."""
    fixed: Fixed
    settings: Settings


def read_plan(
    model: str | None,
    cutoffs: common.CutoffFlags,
    flags: dict[str, Any],
    running: Plan | None = None,
    *,
    is_check: bool = False,
) -> Plan:
    """Merge the flags with the settings file, and check the result. A reload gives the plan that is `running`."""
    config = Config()
    chosen = serve_options.chosen(config, flags)
    allowed, users = _networks(chosen["allow"], config.path), chosen["user_models"]
    _refuse_contradictions(chosen)
    fixed = Fixed(**{key: chosen[key] for key in Fixed._fields})
    waiting = [key for key in Fixed._fields if running and getattr(running.fixed, key) != chosen[key]]
    policy = Policy(
        allowed=allowed,
        max_bytes=int(chosen["max_size"] * limits.MB),
        token=_read_token(chosen["token_file"]) if chosen["token_file"] else "",
        local_part_users=(running.fixed if running else fixed).local_part_users,
        fingerprint="" if waiting else config.fingerprint(),
        **{key: chosen[key] for key in _TAKEN_AS_GIVEN},
    )
    # A reload must not remove the access control of a listener that stays open.
    for protocol, address in fixed.addresses() + (running.fixed.addresses() if running else []):
        listening.check(protocol, address, policy)
    if policy.aliases:
        aliases.read(policy.aliases)
    days = config.history_days()
    history = HistorySettings(days if chosen["history"] or days == 0 else None, _HISTORY_WAIT_SECONDS)
    site = {"users": users, "site_reports": chosen["site_reports"] or 0}
    open_engine = common.engine_opener(model, cutoffs, config=config, history=history, warn=logging.error, **site)
    # A site may start without its model, but a mistyped location must not switch a running one off.
    engine = open_engine()
    is_other = running is not None and running.model != engine.name
    may_be_missing = bool(policy.allow_tell or users) and not is_other
    had_model = running is not None and running.has_had_model and not is_other
    has_model = _check_model(
        engine, may_be_missing=may_be_missing, may_be_unreachable=not (is_other or is_check), had_model=had_model
    )
    if waiting:
        logging.warning("only a restart can change %s", ", ".join(waiting))
    settings = Settings(policy, open_engine, bool(users))
    return Plan(config.path, engine.name, had_model or has_model, running.fixed if running else fixed, settings)


def _check_model(engine: Engine, *, may_be_missing: bool, may_be_unreachable: bool, had_model: bool) -> bool:
    """Return whether the model can be used. If it cannot, log why, or raise an error where that is not allowed."""
    try:
        if not may_be_missing or engine.admin.exists():
            engine.require_model()
            return True
        if had_model or engine.admin.is_lost():
            logging.error(str(LostModelError(engine.name)))
        else:
            logging.warning("there is no model at %s yet, so mail passes without a verdict", engine.name)
    except UnreachableError as error:
        if not may_be_unreachable:
            raise
        # A store on another machine may start after us.
        logging.error(str(error))
    return False


def _refuse_contradictions(chosen: dict[str, Any]) -> None:
    if chosen["allow"] and not any(isinstance(chosen[key], tuple) for key in ("milter", "http", "listen")):
        raise click.UsageError("--allow applies only to a TCP listener. For a Unix socket, use --socket-mode.")
    if chosen["token_file"] and not chosen["http"]:
        raise click.UsageError("--token-file protects only the HTTP listener, so it needs --http.")
    for key in _FOR_THE_MILTER:
        if chosen[key] is not None and chosen[key] is not False and not chosen["milter"]:
            raise click.UsageError(f"--{key.replace('_', '-')} applies only to the milter, so it needs --milter.")
    if chosen["observe"] and (chosen["reject_above"], chosen["quarantine_above"]) != (None, None):
        raise click.UsageError(
            "--observe only adds a header, so you cannot use it with --reject-above or --quarantine-above."
        )
    if chosen["site_reports"] and not chosen["user_models"]:
        raise click.UsageError(
            "--site-reports needs --user-models. Without user models, every correction already applies to everyone."
        )
    if (users := chosen["user_models"]) and is_url(users):
        Engine.open(users)
    elif users and not os.path.isdir(users):
        raise click.UsageError(f"--user-models: {users} is not a folder.")


def _networks(written: list[str], path: Path) -> list[Network]:
    networks = []
    for text in (part.strip() for value in written for part in value.split(",")):
        try:
            networks.append(ipaddress.ip_network(text, strict=False))
        except ValueError as error:
            if re.search(r"@|\.[^\W\d]", text):
                raise click.UsageError(
                    f"{text!r} is not a network. --allow, and 'allow' under [serve], list the networks that may "
                    f"connect. The 'allow' list of senders belongs in {path}, {AT_THE_TOP}."
                ) from None
            raise click.UsageError(f"--allow: {error}.") from None
    return networks


def _read_token(path: Path) -> str:
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if not _TOKEN.fullmatch(token):
        raise SpamnbError(
            f"{path} must hold one token of 16 or more ASCII characters, such as 'openssl rand -hex 16' prints"
        )
    return token
