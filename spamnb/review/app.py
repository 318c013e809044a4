"""Puts the Flask application together: its routes, what its templates can use, and its error pages."""

from contextlib import suppress
from datetime import datetime

from flask import Flask, render_template
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from spamnb.errors import SpamnbError, describe
from spamnb.review import actions, frame, pages, untrusted
from spamnb.review.visit import Visit
from spamnb.util.display import counted


def create_app(visit: Visit) -> Flask:
    """The review page as a WSGI application. It trusts every request, so serve it only behind a `Guard`."""
    app = Flask(__package__)
    app.extensions["visit"] = visit
    app.jinja_options = {
        "finalize": untrusted.tamed,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters |= {
        "sentence": untrusted.sentence,
        "shortened": untrusted.shortened,
        "counted": counted,
        "number": "{:,}".format,
        "moment": _moment,
    }
    app.context_processor(frame.context)
    app.register_blueprint(pages.routes)
    app.register_blueprint(actions.routes)
    app.register_error_handler(Exception, _error_page)
    return app


def warm_up(app: Flask, visit: Visit) -> None:
    """Do the slow work of the first pages, while the browser starts."""
    # A page meets the same failure, and reports it.
    with suppress(SpamnbError, OSError):
        visit.desk.to_review(0, pages.ROWS)
        visit.desk.counts()
        for name in app.jinja_env.list_templates():
            app.jinja_env.get_template(name)
        visit.desk.junked(0, pages.ROWS)


def _moment(time: float) -> str:
    if not time:
        return "no date"
    then = datetime.fromtimestamp(time)
    year = "" if then.year == datetime.now().year else f" {then.year}"
    return f"{then.day} {then:%b}{year}, {then:%H:%M}"


def _error_page(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        heading = "There is no such page" if error.code in (404, 405) else "That request is not valid"
        return render_template("error.html", heading=heading, cause=""), error.code or 400
    code = 503 if isinstance(error, SpamnbError | OSError) else 500
    return render_template("error.html", heading="That did not work", cause=describe(error)), code
