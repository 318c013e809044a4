"""What the page says about each list of mail."""

from typing import NamedTuple


class View(NamedTuple):
    """The words around one list."""

    title: str
    purpose: str
    if_empty: str
    advice: str
    """What to do about the list being empty."""


# Each has the name of the desk's method that gives its mail.
LISTS = {
    "to_review": View(
        "To review",
        "Mail that spamnb is unsure about. The messages that it would learn most from come first.",
        "Nothing to review",
        "When a sweep is unsure about a message, it appears here. Meanwhile, you can check Junked for mistakes.",
    ),
    "junked": View(
        "Junked",
        "Mail that spamnb or your provider put in Junk. The likeliest mistakes come first.",
        "Nothing in Junk to check",
        "Mail that goes to Junk appears here until you mark it. To find one message, search for its sender.",
    ),
    "doubtful": View(
        "Doubtful training",
        "Mail that may have been filed or learned wrongly. Mark each message as wanted or as spam.",
        "No training looks wrong",
        "If a message seems to have been learned wrongly, it appears here.",
    ),
}
SEARCH = View(
    "Search",
    "Where your mail went, and why. The newest messages come first.",
    "No message matches",
    "Try one word of the sender or of the subject. You can find only mail that spamnb checked or learned recently.",
)
