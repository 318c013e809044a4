"""Lets a command work on a server's users, with the same settings as the server."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spamnb.cli.shared import common
from spamnb.cli.shared.base import warn
from spamnb.errors import SpamnbError
from spamnb.items import USER_NAME, user_name

if TYPE_CHECKING:
    from spamnb.engine import Engine


class Users(NamedTuple):
    """Where a site keeps its users' models, and how it names them."""

    location: str
    local_part: bool
    site_reports: int
    keeps_history: bool

    @classmethod
    def of_site(cls) -> "Users":
        """Read the settings file's [serve] table, and any --user-models."""
        from spamnb.cli.shared import serve_options
        from spamnb.config import Config, is_url

        config = Config()
        serve = serve_options.from_settings(config)
        location = click.get_current_context().meta.get("user_models") or serve.get("user_models")
        if not location:
            raise click.UsageError(
                f"{config.path} does not say where the users' models are. "
                "Set SPAMNB_CONFIG to the server's settings file, or give --user-models."
            )
        if not is_url(location) and not os.path.isdir(location):
            raise click.UsageError(f"the users' models should be in {location}, but that is not a folder.")
        return cls(
            location, serve.get("local_part_users", False), serve.get("site_reports", 0), serve.get("history", False)
        )

    def name_of(self, written: str) -> str:
        """Return the one name of the user that an address or another name belongs to."""
        return user_name(written, local_part=self.local_part)

    def checked_name(self, written: str) -> str:
        """Like `name_of`, but it refuses a name that no user can have."""
        if not USER_NAME.fullmatch(name := self.name_of(written)):
            raise click.UsageError(f"{written!r} is not a user's name, such as ada@example.org.")
        return name

    def engine_options(self) -> dict[str, Any]:
        """Return the options with which an engine knows these users."""
        return {"users": self.location, "site_reports": self.site_reports}


def options_for(model: str | None) -> dict[str, Any]:
    """Return the options with which an engine knows the users of this model, if a server has any."""
    from spamnb.config import Config

    config, serve = Config(), {}
    if config.model_path(model) == config.model_path(None):
        from spamnb.cli.shared import serve_options

        # A mistake in [serve] is for `serve --check` to report.
        with suppress(SpamnbError):
            serve = serve_options.from_settings(config)
    location = click.get_current_context().meta.get("user_models") or serve.get("user_models")
    return {"users": location, "site_reports": serve.get("site_reports", 0)}


def for_user(written: str | None) -> tuple[str, dict[str, Any]]:
    """Return the name of the user that --user gives, and the engine's options for them. Without it, both are empty."""
    if written is None:
        if click.get_current_context().meta.get("user_models"):
            raise click.UsageError("--user-models needs --user, to say whose model to use.")
        return "", {}
    users = Users.of_site()
    return users.checked_name(written), users.engine_options() | (
        {"keeps_history": True} if users.keeps_history else {}
    )


def open_for_user(
    written: str | None, model: str | None, cutoffs: common.CutoffFlags | None = None
) -> tuple["Engine", str]:
    """Return an engine that judges for the user that --user gives, if any, and that user's name."""
    user, options = for_user(written)
    engine = common.open_engine(model, cutoffs, **(options if user else options_for(model)))
    if user and not engine.admin.exists(user):
        warn(f"{user} has no model of their own, so the base model is used")
    return engine, user
