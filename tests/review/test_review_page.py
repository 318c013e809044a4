"""The review page in a real browser, and what each action does to the mailbox and the model."""

import os
import re
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from dovecot import JUNK, relay
from owners import SEEN, MaildirOwner, events, fresh, learned, with_fields
from playwright.sync_api import expect
from reviewing import (
    LONG,
    MARKUP,
    RIGHT_TO_LEFT,
    go,
    hostile,
    phish,
    press,
    review,
    row,
    running,
    save_account,
    search,
    settings_file,
    subjects,
    unsure,
)
from support import HAM, SPAM, mail, records, sizes, spamnb, wait_until, write

WANTED, MARKED_SPAM = "ham person", "spam person"
only_imap = pytest.mark.parametrize("owner", ["IMAP"], indirect=True)
only_maildir = pytest.mark.parametrize("owner", ["Maildir"], indirect=True)


def swept(owner, messages, **settings):
    save_account(owner, **settings)
    spamnb("sweep")
    owner.fill("INBOX", messages)
    spamnb("sweep")


def mailbox(owner):
    return {folder: owner.held(folder) for folder in ("INBOX", JUNK)}


def texts(owner):
    return {folder: owner.texts(folder) for folder in ("INBOX", JUNK)}


def told(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)
    page.wait_for_load_state()


def key(page, name):
    """Press a key that loads another page."""
    with page.expect_navigation():
        page.keyboard.press(name)


def account_status():
    return records("status", code=None)[0]["accounts"][0]


def lists():
    settings = tomllib.loads(settings_file().read_text())
    return settings.get("allow", []), settings.get("block", [])


def test_clicks_teach_move_and_undo_beside_a_watch(page, owner, model):
    letter, junk, other = unsure(1), phish(1), phish(2)
    save_account(owner)
    with running("sweep", "--watch") as watch, review() as served:
        wait_until(lambda: account_status()["last_swept"])
        owner.fill("INBOX", [letter, junk, other])
        wait_until(lambda: account_status()["moved_to_junk"] == 2)
        before, size = mailbox(owner), sizes(model)

        page.goto(served.address)
        for shown in ("friend1@example.org", "Left unsure", re.compile(r"\d+ \w+, \d\d:\d\d")):
            expect(row(page, "Lunch 01")).to_contain_text(shown)
        go(page, "Junked")
        expect(row(page, "on hold 1")).to_contain_text("Dear customer, We were unable")
        page.get_by_role("link", name="on hold 1").click()
        expect(page.locator("#text mark.spam").first).to_be_visible()
        assert (mailbox(owner), sizes(model)) == (before, size), "viewing changes nothing, not even a flag"

        press(page, "Wanted")
        told(page, "Marked 1 message as wanted.")
        assert subjects(page) == ["Package on hold 2"]
        assert junk in owner.texts("INBOX") and learned(model, junk) == [WANTED]
        press(page, "Undo")
        told(page, "Undid the marking of 1 message.")
        assert mailbox(owner) == before and learned(model, junk) != [WANTED] and sizes(model) == size

        press(row(page, "on hold 2"), "Wanted")
        told(page, "Marked 1 message as wanted.")
        go(page, "To review")
        press(row(page, "Lunch 01"), "Spam")
        told(page, "Marked 1 message as spam.")
        expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()

        search(page, "lunch")
        page.get_by_role("link", name="Lunch 01").click()
        (worker,) = psutil.Process(watch.pid).children()
        press(page, "Block sender")
        told(page, "Blocked friend1@example.org.")
        wait_until(lambda: not worker.is_running())
        owner.add("INBOX", blocked := unsure(2, "friend1@example.org"))
        spamnb("sweep")
        # The watch and that sweep have taken none of it for the owner's own moves, and have moved nothing back.
        assert texts(owner) == {"INBOX": [other], JUNK: sorted([letter, junk, blocked])}
        assert learned(model, letter, other) == [MARKED_SPAM, WANTED] and learned(model, junk) != [MARKED_SPAM]
        assert any("block list" in event["reason"] for event in events("verdict"))

        wait_until(lambda: account_status()["watched"])
        go(page, "Overview")
        expect(page.get_by_role("main")).to_contain_text("spamnb is running. Nothing is wrong.")
        expect(page.get_by_role("main")).to_contain_text("3 to Junk in the last")
        expect(page.get_by_role("img", name="bar chart").locator("rect")).to_have_count(3)
        page.get_by_text("Show as a table").click()
        assert page.get_by_role("row").nth(1).get_by_role("cell").all_inner_texts() == ["2", "1", "1"]


@only_maildir
def test_junked_says_who_did_it_when_the_verdict_has_changed(page, owner, model):
    swept(owner, [phish(1), phish(2)])
    owner.fill(JUNK, [unsure(1)])
    spamnb("sweep")
    write(settings_file(), f'allow = ["notice@depot1.example"]\n{settings_file().read_text()}')
    with review() as served:
        page.goto(f"{served.address}junked")
        expect(row(page, "on hold 1")).to_contain_text("spamnb junked this, but would now keep it.")
        expect(row(page, "on hold 2")).not_to_contain_text("junked this")
        said = "Your provider or a mail app junked this, but spamnb would now be unsure about it. It is unsure"
        expect(row(page, "Lunch 01")).to_contain_text(said)
        page.get_by_role("link", name="Lunch 01").click()
        expect(page.get_by_role("main")).to_contain_text(said)


def test_keys_label_one_row_or_many_and_settle_others(page, owner, model):
    letters = {f"Lunch {number:02}": unsure(number, "bo@example.org") for number in range(3)}
    swept(owner, [*letters.values(), *map(phish, range(3))])
    before = mailbox(owner)
    with review() as served:
        page.goto(served.address)
        second = subjects(page)[1]
        for name in "jjjk":
            page.keyboard.press(name)
        key(page, "o")
        expect(page.get_by_role("heading", level=1)).to_have_text(second)
        key(page, "Escape")
        expect(page.get_by_role("link", name=second)).to_be_focused()
        key(page, "w")
        told(page, "Marked 1 message as wanted. Now spamnb is sure about 2 other messages.")
        assert learned(model, letters[second]) == [WANTED] and subjects(page) == []
        key(page, "u")
        told(page, "Undid the marking of 1 message. 2 other messages are unsure again.")
        assert learned(model, *letters.values()) == [None] * 3 and len(subjects(page)) == 3

        page.keyboard.press("a")
        expect(page.get_by_text("3 selected")).to_be_visible()
        for name in "kkx":
            page.keyboard.press(name)
        page.locator(".row > input").first.press("Enter")
        chosen = [letters[subject] for subject in subjects(page)[1:]]
        key(page, "s")
        told(page, "Marked 2 messages as spam.")
        assert learned(model, *chosen) == [MARKED_SPAM] * 2 and set(chosen) < set(owner.texts(JUNK))
        key(page, "u")
        assert mailbox(owner) == before

        page.keyboard.press("/")
        page.keyboard.type("depot1 was")
        assert learned(model, *letters.values()) == [None] * 3, "typing labels nothing"
        key(page, "Enter")
        expect(page.get_by_role("heading", name="No message matches")).to_be_visible()
        search(page, "DEPOT1 package")
        expect(row(page, "on hold")).to_contain_text(f"In {JUNK}")


@pytest.mark.parametrize("page", ["no script"], indirect=True)
def test_paging_many_rows_and_the_lists_need_no_script(page, owner, model):
    junk = [phish(number) for number in range(28)]
    swept(owner, junk)
    with review() as served:
        page.goto(f"{served.address}junked")
        first = subjects(page)
        press(page.locator("#bulk"), "Spam")
        told(page, "No message was selected.")
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_text("26 to 28 of 28 messages")).to_be_visible()
        rest = [phish(int(subject.split()[-1])) for subject in subjects(page)]
        assert len({*first, *subjects(page)}) == 28
        page.get_by_label("Select all").check()
        press(page.locator("#bulk"), "Spam")
        told(page, "Marked 3 messages as spam.")
        assert learned(model, *rest) == [MARKED_SPAM] * 3 and len(subjects(page)) == 25, "an emptied page is left"
        rescued = [phish(int(subject.split()[-1])) for subject in subjects(page)[:2]]
        for place in (0, 1):
            page.locator(".row > input").nth(place).check()
        press(page.locator("#bulk"), "Wanted")
        told(page, "Marked 2 messages as wanted.")
        assert owner.texts("INBOX") == sorted(rescued) and len(owner.texts(JUNK)) == 26

        page.locator(".row h2 a").first.click()
        sender = page.locator("#address").inner_text()
        press(page, "Block sender")
        press(page, "Allow sender")
        expect(page.get_by_text("is on your allow list")).to_be_visible()
        assert lists() == ([sender], [])
        press(page, "Undo")
        assert lists() == ([], [sender])
        go(page, "Senders")
        for typed, answer in (("com", "is not an address or a domain"), (" *.Example.EDU ", "Allowed example.edu.")):
            page.get_by_label("Address or domain to allow").fill(typed)
            press(page, "Allow")
            told(page, answer)
        press(page.get_by_role("region", name="Blocked"), "Remove")
        assert lists() == (["example.edu"], []) and "# My own comment" in settings_file().read_text()
    owner.add("INBOX", allowed := with_fields(phish(99), From="dean@example.edu"))
    spamnb("sweep")
    assert allowed in owner.texts("INBOX")


@pytest.mark.parametrize(("button", "junked"), [("Allow sender", 0), ("Block sender", 2)])
def test_a_list_settles_the_senders_unsure_mail(page, owner, model, button, junked):
    swept(owner, [unsure(1, "bo@example.org"), unsure(2, "bo@example.org"), unsure(3)])
    before = mailbox(owner)
    # By this cut-off all three are now spam, but a list must settle only the mail that it covers.
    save_account(owner, "ham_cutoff = 0\nspam_cutoff = 0")
    with review() as served:
        page.goto(served.address)
        page.get_by_role("link", name="Lunch 01").click()
        press(page, button)
        told(page, "Now spamnb is sure about 2 more messages.")
        assert ("2 of them went to Junk." in page.get_by_role("status").inner_text()) == bool(junked)
        assert len(owner.texts(JUNK)) == junked == account_status()["moved_to_junk"]
        assert account_status()["to_review"] == 1
        press(page, "Undo")
        told(page, "2 messages are unsure again.")
        assert (mailbox(owner), lists(), account_status()["to_review"]) == (before, ([], []), 3)
        go(page, "To review")
        assert (len(subjects(page)), account_status()["moved_to_junk"]) == (3, 0)


@only_maildir
def test_an_undo_spares_a_later_change_to_a_list(page, owner, model):
    swept(owner, [])
    with review() as served:
        page.goto(f"{served.address}senders")
        page.get_by_label("Address or domain to allow").fill("shop.example")
        press(page, "Allow")
        told(page, "stays there until you mark it as wanted")
        spamnb("block", "shop.example")
        press(page, "Undo")
        told(page, "has been changed since")
        assert lists() == ([], ["shop.example"])


def test_doubtful_training_and_the_providers_junk_can_be_put_right(page, owner, model):
    misfiled = with_fields(fresh(HAM[0], 7), Subject="Misfiled receipt")
    owner.fill("INBOX", [path.read_bytes() for path in HAM[:15]], SEEN)
    owner.fill(JUNK, [misfiled, *(path.read_bytes() for path in SPAM[:15])])
    save_account(owner, settings="")
    spamnb("setup", "--account", "home", "--yes", "--no-service")
    owner.add(JUNK, lost := unsure(1))
    spamnb("sweep")
    with review() as served:
        page.goto(f"{served.address}junked")
        assert set(subjects(page)[:2]) == {"Misfiled receipt", "Lunch 01"}
        press(row(page, "Lunch 01"), "Wanted")
        go(page, "Doubtful training")
        press(row(page, "Misfiled receipt"), "Wanted")
        told(page, "Marked 1 message as wanted.")
        assert "Misfiled receipt" not in subjects(page)
    assert learned(model, misfiled, lost) == [WANTED] * 2 and {misfiled, lost} < set(owner.texts("INBOX"))


def test_a_message_that_has_moved_or_gone_gives_a_note(page, owner, model):
    gone, moved = phish(1), phish(2)
    swept(owner, [gone, moved])
    with review() as served:
        page.goto(f"{served.address}junked")
        owner.delete(gone, JUNK)
        owner.drag(moved, JUNK, "INBOX")
        address = page.get_by_role("link", name="on hold 1").get_attribute("href")
        page.get_by_label("Select all").check()
        press(page.locator("#bulk"), "Wanted")
        told(page, "Marked 1 message as wanted.")
        told(page, "'Package on hold 1' is no longer in any folder")
        assert texts(owner) == {"INBOX": [moved], JUNK: []} and learned(model, moved) == [WANTED]
        assert page.goto(served.origin + address).status == 404
        expect(page.get_by_role("main")).to_contain_text("no longer in any folder")


@only_imap
def test_hostile_mail_stays_text_and_breaks_no_layout(page, owner, model):
    html = (
        f"<p>Verify your p\u200bassword</p>{MARKUP}</a><style>@import '/loaded';</style><iframe src=/loaded></iframe>"
        "<a href='https://thief.example/in'>https://bank.example/in</a><p style='display:none'>unseen words</p>"
    )
    messages = {
        "markup": hostile("markup", MARKUP),
        "leftward": hostile("leftward", RIGHT_TO_LEFT),
        "endless": hostile("endless", LONG),
        "webpage": hostile("webpage", "Verify", html, "text/html"),
        "chinese": with_fields(fresh(SPAM[7]), Subject="chinese"),
        "wildcard": mail("Hello", "wildcard").replace(b"ada@", b"*@"),
    }
    swept(owner, messages.values())
    asked = []
    page.on("request", lambda request: asked.append(request))

    def check_the_page():
        page.wait_for_load_state()
        assert not page.locator("main").locator("script, img, iframe, style, [onerror], [style]").count()
        assert all(link.get_attribute("href").startswith(served.root) for link in page.locator("main a").all())
        assert not re.search("[\u202a-\u202e\u2066-\u2069\x1b\x07]", page.content())
        for width in (375, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.get_by_role("button", name="Wanted").last.bounding_box()["y"] < 1_000

    with review() as served:
        shown = {}
        for name in messages:
            page.goto(f"{served.address}search?q={name}")
            check_the_page()
            page.locator(".row h2 a").click()
            check_the_page()
            shown[name] = page.get_by_role("main").text_content()
            if name == "chinese":
                assert not all(map(str.isascii, page.locator("#text mark").all_inner_texts()))
            if name == "webpage":
                assert "Verify" in page.locator("#text mark.spam").all_inner_texts()
                hosts = page.locator(".links li").all_inner_texts()
                assert re.match(r"thief.example\s+Goes to a different site than it shows", hosts[0])
                assert not any(host.startswith("bank.example") for host in hosts)
        assert shown["markup"].count(MARKUP) == 2 and LONG in shown["endless"] and "שלום עולם" in shown["leftward"]
        assert "unseen words" in shown["webpage"] and "Block sender" in shown["webpage"]
        assert "Block sender" not in shown["wildcard"], "that entry would block the whole domain"
        page.goto(f"{served.address}search?q=markup")
        press(row(page, "markup"), "Spam")
        told(page, "Marked 1 message as spam.")
        assert messages["markup"] in owner.texts(JUNK)
        assert all(request.url.startswith(served.address) for request in asked)
        assert {request.headers.get("referer", "") for request in asked} <= {"", f"{served.origin}/"}
        assert not page.context.cookies()


@only_imap
def test_each_error_says_what_to_do(page, owner, model, tmp_path):
    main, is_down = page.get_by_role("main"), False
    with relay(owner.server.port, lambda _: is_down) as port, review() as served:
        page.goto(served.address)
        expect(main).to_contain_text("Run spamnb setup")
        swept(owner, [letter := unsure(1)], port=port)
        page.reload()
        assert subjects(page) == ["Lunch 01"]

        is_down = True
        press(row(page, "Lunch 01"), "Spam")
        told(page, "Nothing was marked.")
        told(page, "The account 'home' cannot be used")
        assert owner.texts("INBOX") == [letter] and learned(model, letter) == [None]
        spamnb("sweep", code=1)
        page.reload()
        go(page, "1 problem")
        expect(main).to_contain_text("Check the network and the server")

        save_account(MaildirOwner(tmp_path / "Mail"))
        (tmp_path / "Mail").rename(tmp_path / "Away")
        go(page, "To review")
        expect(main).to_contain_text("The account 'home' cannot be used")
        write(settings_file(), "[imap")
        go(page, "Senders")
        expect(main).to_contain_text("is not valid TOML")
        go(page, "Overview")
        expect(main).to_contain_text("Fix this")
        assert page.goto(f"{served.address}nowhere").status == 404


def test_the_browser_gets_the_secret_through_a_private_file(page, tmp_path, monkeypatch):
    started = tmp_path / "started"
    script = f"#!{sys.executable}\nimport sys\nopen({str(started)!r}, 'w').write(sys.argv[1])\n"
    write(tmp_path / "browser", script).chmod(0o755)
    monkeypatch.setenv("BROWSER", str(tmp_path / "browser"))
    with review("--port", "0") as served:
        wait_until(lambda: started.exists() and started.read_text())
        file = Path(urlsplit(started.read_text()).path)
        assert served.root.strip("/") not in started.read_text() and not os.stat(file.parent).st_mode & 0o077
        page.goto(started.read_text())
        expect(page.get_by_role("heading", name="No account is saved yet")).to_be_visible()
    assert not file.exists()
