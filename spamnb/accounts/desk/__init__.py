"""Shows what spamnb did with the mail of the saved accounts, and corrects it. The entry point is `Desk`."""

from spamnb.accounts.desk.desk import Desk
from spamnb.accounts.desk.results import Counts, Entry, Labelled, Opened, Page
from spamnb.history.weeks import Week

__all__ = ["Counts", "Desk", "Entry", "Labelled", "Opened", "Page", "Week"]
