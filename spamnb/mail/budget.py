"""How much work one message may take, all its parts together.

Work is counted, not timed, so that a message always gives the same features.
"""

from spamnb import limits


class Budget:
    def __init__(self, excesses: set[str]) -> None:
        self.excesses = excesses
        # Those that `limits` does not name each take about half a second.
        self.left = {
            "mail in mail": 30_000,  # its header lines and parts
            "HTML size": limits.HTML_CHARACTERS,
            "HTML tags": limits.HTML_TAGS,
            "HTML depth": 50_000_000,  # end tags, times the open tags that the parser searches for each
            "CSS size": limits.CSS_CHARACTERS,  # what needs the full parser
            "style sheets": 3 * limits.CSS_CHARACTERS,
            "CSS selectors": 1_000_000,  # steps of matching
            "CSS styles": 45_000,  # distinct ways in which an element is styled
        }

    def spend(self, what: str, amount: int) -> bool:
        """False if not that much is left. Nothing is then spent, so a smaller job may yet be done."""
        if amount > self.left[what]:
            self.excesses.add(what)
            return False
        self.left[what] -= amount
        return True
