"""How much work one message may take, all its parts together.

Work is counted here, so that a message always gives the same features. These counts keep it well within the
processor time of `limits.reading_budget`, which stops whatever they miss.
"""

from spamnb import limits
from spamnb.util import cpu_limit


class Budget:
    """What is left of each kind of work. A kind that runs out is added to `excesses`."""

    def __init__(self, excesses: set[str]) -> None:
        self.excesses = excesses
        # Each unit has a bounded cost, and no budget takes much over a tenth of a second.
        self.left = {
            "mail in mail": 30_000,  # its header lines and parts
            "HTML size": limits.HTML_CHARACTERS,
            "HTML tags": limits.HTML_TAGS,
            "HTML depth": 20_000_000,  # end tags, times the open tags that the parser searches for each
            "style sheets": limits.CSS_CHARACTERS,
            "CSS rules": 10_000,  # their selectors
            "CSS size": 20_000,  # declarations, in the distinct blocks that apply to some element
            "CSS selectors": 100_000,  # rules tried on an element
            "CSS styles": 6_000,  # distinct ways in which an element is marked up
            "scripts": 300_000,  # characters that are decoded
            "relative links": 500_000,  # their characters, and those of the base address for each
        }

    def spend(self, what: str, amount: int) -> bool:
        """False if not that much is left. Nothing is then spent, so a smaller job may yet be done."""
        cpu_limit.check_now_and_then()
        if amount > self.left[what]:
            self.excesses.add(what)
            return False
        self.left[what] -= amount
        return True
