"""Elements that share a look keep their own styles, and each pays for its selectors."""

from spamnb.mail.budget import Budget
from spamnb.mail.html.styles import Style, Styles
from spamnb.mail.html.visibility import Appearance


def test_a_repeated_look_is_charged_until_the_budget_runs_out():
    budget = Budget(set())
    budget.left["CSS selectors"] = 2
    styles = Styles([".gone { display: none }"], budget, has_css=True, quirks=False)
    found = [styles.of(Style(Appearance()), "p", {"class": "gone"}, 0) for _ in range(4)]
    assert len(set(found)) == 4
    assert [style.appearance.hidden for style in found] == [True, True, False, False]
    assert budget.excesses == {"CSS selectors"}
