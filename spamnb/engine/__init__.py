"""Classifies and learns for a user. Every command, server and mailbox reaches a model through the names here."""

from spamnb.engine.engine import Engine
from spamnb.engine.labels import within_one_run
from spamnb.engine.results import Classified, Report, Saved, SiteLesson, UserSummary
from spamnb.engine.settings import choose
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Settings
from spamnb.store.rescues import Identity

__all__ = [
    "Classified",
    "Engine",
    "Entry",
    "Identity",
    "Report",
    "Saved",
    "Settings",
    "SiteLesson",
    "UserSummary",
    "choose",
    "within_one_run",
]
