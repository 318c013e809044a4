"""What to expect of a model, and what would most improve it."""

from spamnb.engine.scorer import reason_to_abstain
from spamnb.store.interface import Snapshot
from spamnb.text.extractor import NEWEST_VERSION
from spamnb.util.display import counted

# SpamAssassin's Bayes also waits for 200 of each.
_THIN_CLASS = 200
_LOPSIDED = 10
# Of 1,000 well-sorted ham in the public tasks' training halves, none or one looks like spam.
_SUSPECT_HAM = 3


def expectation(model: Snapshot) -> str:
    """How the default cut-offs do on the learned messages; '' if the model has not measured that."""
    fitted = model.metadata.calibration
    if not fitted.sampled_ham or reason_to_abstain(model):
        return ""
    seen = fitted.sampled_spam_seen
    return (
        f"Judged as if new, {seen:,} of {fitted.sampled_spam:,} learned spam ({seen / fitted.sampled_spam:.0%}) "
        f"would reach you, and {fitted.sampled_ham_lost:,} of {fitted.sampled_ham:,} ham would be junked. "
        "Mail drifts, so keep correcting it."
    )


def advice(model: Snapshot) -> list[str]:
    """What would help most comes first."""
    (ham, spam), lines = model.totals.sizes(), []
    fitted = model.metadata.calibration
    if fitted.sampled_ham_lost >= _SUSPECT_HAM:
        lines.append(
            "Some of the learned ham looks like spam. If it is, it makes the model timid: "
            "'spamnb eval --folds 5' lists it, and 'spamnb learn --spam' corrects it."
        )
    if fitted.damping < 1 and not reason_to_abstain(model):
        lines.append(
            "The ham is of few kinds, so only mail that is very like the spam is junked. "
            "Learn more kinds of ham, such as receipts, newsletters and personal mail."
        )
    lines += [
        f"Only {counted(size, label + ' message')}: expect many unsure verdicts until there are about {_THIN_CLASS}. "
        f"Add more with 'spamnb learn --{label}'."
        for label, size in (("ham", ham), ("spam", spam))
        if size < _THIN_CLASS
    ]
    if 0 < _LOPSIDED * ham < spam:
        lines.append("The classes are lopsided towards spam, which puts ham at risk. Learn more ham.")
    if _THIN_CLASS <= spam < ham / _LOPSIDED:
        lines.append("The classes are lopsided towards ham, so new kinds of spam will get through. Learn more spam.")
    if model.metadata.feature_version < NEWEST_VERSION and model.metadata.settings.features == "mail":
        lines.append(
            "This model has the features of spamnb 0.1. 'spamnb train' on your mail makes one that also reads "
            "attachments, checks who sent a message, and does better on short ones."
        )
    return lines
