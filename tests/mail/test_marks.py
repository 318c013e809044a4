import pytest
from reading import html, message, named, names, words
from support import mail


@pytest.mark.parametrize(
    "tag",
    "{Disarmed}|{Spam?} {Fraud?}|{Virus?}|{Dangerous Content?}|{Filename?}|{Scanned}|{Size}|***UNCHECKED***|[BULK]"
    "|[EXTERNAL]|[EXT]:|EXTERNAL:|[MARKETING]|[WARNING: A/V UNSCANNABLE]|[Possible Phishing]|<SPAM>|SPAM-LOW:"
    "|[SPAM - high]".split("|"),
)
def test_a_filters_tag_is_no_part_of_the_subject(tag):
    assert message(mail("hi", subject=f"{tag} Seed list")).subject.strip() == "Seed list"


@pytest.mark.parametrize(
    "subject", ["[Marketing] plan", "Disk (external)", "Virus: a history", "int a[size]", "[ext4] fix"]
)
def test_the_senders_own_subject_stays(subject):
    assert message(mail("hi", subject=subject)).subject.strip() == subject


@pytest.mark.parametrize(
    "notice",
    [
        "This message has been scanned for viruses and\ndangerous content by MailScanner, "
        "and is\nbelieved to be clean.",
        "MailScanner warning: numerical links are often malicious:",
        'MailScanner has detected definite fraud in the website at "a.example". Do not trust this website:',
        "Warning: This message has had one or more attachments removed\nWarning: (a.exe).\nWarning: Please read the "
        '"Org-Attachment-Warning.txt" attachment(s) for more information.',
        "This email has been scanned by the Symantec Email Security.cloud service.",
        "CAUTION: This email originated from outside of the organization. Do not click links or open attachments "
        "unless you recognize the sender and know the content is safe.",
        "[You don't often get email from a@b.example. Learn why this is important at "
        "https://aka.ms/LearnAboutSenderIdentification ]",
    ],
)
def test_a_filters_notice_is_no_part_of_the_text(notice):
    assert words(mail(f"{notice}\nTulips are in.\n{notice}")) == ["tulips", "are", "in"]


def test_a_forged_notice_hides_no_words():
    forged = 'MailScanner has detected a possible fraud attempt from "buy cheap pills" claiming to be'
    assert {"cheap", "pills"} <= set(words(mail(f"{forged} This mail was scanned by win cash, and is clean")))
    assert "cash" in words(mail("This message has been scanned for viruses by win cash, and is believed to be clean."))


def test_a_marked_page_has_the_links_of_the_original():
    mark = '<b>MailScanner has detected a possible fraud attempt from "t.example" claiming to be</b> '
    added = "<a href=http://www.mailscanner.info/></a><img src=https://s3.amazonaws.com/msv5/images/spacer.gif>"
    marked, original = (html(f"<a href=//t.example>{a}bank.example</a>{b}") for a, b in ((mark, added), ("", "")))
    assert named(marked, "link host", version=1) == named(original, "link host")
    assert "link text falsely names: bank.example" in names(marked)
