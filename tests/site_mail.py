"""Model-written mail for the tests of a site: campaigns that the sample's model misses, and reports."""

import secrets

from spamnb.verdict import GTUBE

GTUBE_RAW = (
    f"From: tester@sender.example\nMessage-ID: <1@a.example>\nSubject: Lunch\n\nSee you at noon.\n{GTUBE}\n".encode()
)
_TEXTS = {
    "payroll": "The finance team has moved this month's salary review to the new staff portal. Please open the shared "
    "spreadsheet before Thursday's meeting, check your grade and pension contribution, and sign with your work login. "
    "Forms that are unsigned on Friday will be left out of the payroll run. Thanks, and sorry for the short notice.",
    "tolls": "Our cameras recorded your car on the northern bridge on Tuesday. The crossing has not been settled, "
    "and the county adds a surcharge after ten days. You can look at the photograph and settle it on our page. If you "
    "sold the car, tell us the buyer's name there. Thanks, the bridge office.",
}


def campaign(user, name="payroll"):
    """A copy that is personalised for one user."""
    head = f"From: Office <{name}@{name}-desk.example>\nTo: {user}\nMessage-ID: <{secrets.token_hex(8)}@{name}.example>"
    link = f"https://{name}-desk.example/open?u={user.partition('@')[0]}"
    return f"{head}\nSubject: About the {name}\n\nHello {user.partition('@')[0]},\n\n{_TEXTS[name]}\n{link}\n".encode()


def forwarded(user, *messages, part="Content-Type: message/rfc822"):
    """A report, with these messages attached."""
    head = f"From: {user}\nTo: spam@example.org\nMessage-ID: <1@example.org>\nSubject: Fwd: look\n"
    start = f"{head}Content-Type: multipart/mixed; boundary=report\n\n--report\n\nI think that this is spam.\n".encode()
    return start + b"".join(b"--report\n%s\n\n%s\n" % (part.encode(), one) for one in messages) + b"--report--\n"
