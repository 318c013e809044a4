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
        "Mail that spamnb is unsure about. The messages that would teach it most come first.",
        "Nothing to review",
        "When a sweep is unsure about a message, it appears here. Meanwhile, you can check Junked for mistakes.",
    ),
    "junked": View(
        "Junked",
        "What spamnb or your provider put in Junk, as spamnb judges it now. The likeliest mistakes come first.",
        "Nothing in Junk to check",
        "Mail that goes to Junk appears here until you mark it. To find one message, search for its sender.",
    ),
    "doubtful": View(
        "Doubtful training",
        "Mail that looks as if it was filed or learned under the wrong label. Correct it, or confirm it.",
        "No training looks wrong",
        "A message that looks mislabelled would appear here. There is nothing to do.",
    ),
}
SEARCH = View(
    "Search",
    "Where your mail went, and why. What spamnb saw last comes first.",
    "No message matches",
    "Try one word of the sender or of the subject. Only mail that spamnb has lately judged or learned can be found.",
)
