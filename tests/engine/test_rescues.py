"""A person's label decides a message, and a rescue protects its sender."""

import shutil
from pathlib import Path

import pytest
import redis_server
from settled import ME, SENT, SHOP, letter, protected
from support import BIN, HAM, PHISH, ROOT, SAMPLE, SPAM, records, run, spamnb, write

from spamnb import Classifier
from spamnb.engine import Engine, Identity, choose
from spamnb.engine.training import rescuing
from spamnb.items import Envelope, Item
from spamnb.lists import Lists
from spamnb.mail.email import Email
from spamnb.verdict import Cutoffs

ALL_IS_SPAM, ALL_IS_UNSURE, ALL_IS_HAM = Cutoffs(0, 0), Cutoffs(-1, 1), Cutoffs(1, 1)
THE_SHOP = [("corner shop", "news@shop.example")]
PASSES = "dmarc=pass"


@pytest.fixture
def engine(model):
    return Engine.open(model, cutoffs=ALL_IS_SPAM)


@pytest.fixture
def strict(monkeypatch):
    """Commands call everything spam."""
    monkeypatch.setenv("SPAMNB_SPAM_CUTOFF", "0")


def verdicts(engine, *messages):
    singly = [engine.classify(raw) for raw in messages]
    assert [row.verdict.label for row in engine.classify_many(Item("", raw) for raw in messages)] == [
        verdict.label for verdict in singly
    ]
    return [verdict.label for verdict in singly]


@pytest.mark.parametrize("algorithm", ["weighted", "multinomial", "bernoulli"])
def test_a_persons_label_decides_and_no_other_does(algorithm):
    engine = Engine.in_memory(choose(algorithm=algorithm))
    mail = [
        Item("", path.read_bytes(), label) for label, paths in (("ham", HAM), ("spam", SPAM)) for path in paths[:12]
    ]
    engine.learn_many(mail, origin="training")
    trained, own_verdict, spam = mail[0].raw, b"lunch at noon", mail[1].raw
    engine.learn(own_verdict, "ham", origin="automatic")
    assert verdicts(engine.with_cutoffs(ALL_IS_SPAM), trained, own_verdict) == ["spam", "spam"]
    assert not engine.learn(trained, "ham") and engine.learn(spam, "spam")
    assert verdicts(engine.with_cutoffs(ALL_IS_SPAM), trained, own_verdict) == ["ham", "spam"]
    assert verdicts(engine.with_cutoffs(ALL_IS_HAM), spam, mail[-1].raw) == ["spam", "ham"]


def test_the_commands_follow_a_label_that_training_had_given_too(model, strict):
    assert "1 already learned as ham (saved to" in spamnb("learn", "--ham", HAM[0]).out
    assert "no change to" in spamnb("learn", "--ham", HAM[0]).out
    stamped = spamnb("filter", stdin=HAM[0]).stdout
    for command in ("filter", "classify", "explain"):
        assert "you taught this message as ham" in spamnb(command, stdin=stamped.replace(b"\n", b"\r\n")).out


def test_a_bases_label_and_protection_hold_until_the_user_says_otherwise(model):
    (model.parent / "users").mkdir()
    site, rescued = Engine.open(model, cutoffs=ALL_IS_SPAM, users="users"), letter()

    def judged(user):
        return [site.classify(Email(raw, Envelope(user))).label for raw in (rescued, letter())]

    site.learn(rescued, "ham")
    site.learn(Email(letter("Deli <deli@shop.example>"), Envelope("ada")), "ham")
    assert judged("ada") == ["ham", "unsure"] and protected() == THE_SHOP
    site.learn(Email(rescued, Envelope("ada")), "spam")
    assert (judged("ada"), judged("bo")) == (["spam", "spam"], ["ham", "unsure"])
    assert protected("--model", "users/ada.joblib") == [("deli", "deli@shop.example")]
    spamnb("allow", "--remove", "news@shop.example", "--model", "mine", "--base", model)
    assert (protected("--model", "mine"), protected()) == ([], THE_SHOP)


def test_what_protection_gives(engine, model):
    engine.learn(letter(), "ham")
    spellings = letter('"CORNER  shop"\r\n <News@Shop.example>'), letter("=?utf-8?q?Corner_Shop?= <news@shop.example>")
    assert verdicts(engine, *spellings, letter("news@shop.example (Corner Shop)")) == ["unsure"] * 3
    others = letter("sales@shop.example"), letter(f"{SHOP}, eve@example.com"), letter(checks="spf=fail")
    assert verdicts(engine, letter(checks=PASSES), *others) == ["ham", "spam", "spam", "spam"]
    assert verdicts(engine.with_cutoffs(ALL_IS_UNSURE), letter(), *others) == ["ham", "unsure", "unsure", "unsure"]
    for lists in (Lists.of([], ["shop.example"]), Lists.of([], [], ["other.example.org"])):
        assert verdicts(Engine.open(model, cutoffs=ALL_IS_SPAM, lists=lists), letter(checks=PASSES)) == ["spam"]


def test_another_name_at_the_address_is_kept_until_spam_comes_from_it(engine):
    def renamed(checks=PASSES):
        return letter('"Shop, Orders" <news@shop.example>', checks=checks)

    engine.learn(rescued := letter(), "ham")
    assert verdicts(engine, renamed(), letter("news@shop.example"), renamed("dmarc=fail")) == ["unsure"] * 2 + ["spam"]
    engine.learn(rescued, None)
    assert verdicts(engine, renamed()) == ["spam"]
    engine.learn(rescued, "ham")
    spamnb("allow", "--remove", "news@shop.example")
    assert verdicts(engine, renamed()) == ["spam"]
    engine.learn(letter(), "ham")
    engine.learn(letter("Prize Desk <news@shop.example>"), "spam")
    engine.learn(letter("Deli <news@shop.example>"), "ham")
    assert verdicts(engine, renamed(), letter()) == ["spam", "unsure"]


def test_a_proven_sender_who_writes_to_many_in_bcc_is_protected(engine):
    def circular(checks):
        return letter(fields=f"To: news@shop.example\nDelivered-To: {ME}\n", checks=checks)

    engine.learn(circular(PASSES), "ham")
    assert verdicts(engine, circular(PASSES), circular("")) == ["ham", "spam"]


def test_only_ham_that_was_doubted_is_a_rescue(model, monkeypatch):
    def protects(cutoffs, *messages, origin="person"):
        engine = Engine.open(model, cutoffs=cutoffs).in_memory_copy()
        return engine.learn_many([Item("", raw, "ham") for raw in messages], origin=origin, maintain=False).protected

    shop, stamped = [Identity("news@shop.example", "corner shop")], b"X-Spamnb: unsure; probability=0.5\n" + letter()
    assert protects(ALL_IS_UNSURE, letter()) == protects(ALL_IS_HAM, stamped) == shop
    assert protects(ALL_IS_HAM, letter()) == protects(ALL_IS_SPAM, stamped, origin="training") == []
    monkeypatch.setattr(rescuing, "_MOST_JUDGED", 2)
    assert protects(ALL_IS_SPAM, letter(), letter("bo@example.net"), b"lunch") == []
    assert protects(ALL_IS_SPAM, stamped, letter("bo@example.net"), b"lunch") == shop
    assert Engine.open("new", cutoffs=ALL_IS_SPAM).learn_many([Item("", letter(), "ham")]).protected == []


def test_what_ends_protection(engine):
    first, second, other = letter(), letter(), letter()
    engine.learn(first, "ham")
    engine.learn(second, "ham")
    engine.learn(first, None)
    engine.learn(other, None)
    engine.learn(letter(checks="dmarc=fail"), "spam")
    engine.learn(letter("Prize Desk <news@shop.example>"), "spam")
    engine.learn(other, "spam", origin="automatic")
    assert verdicts(engine, letter()) == ["unsure"]
    engine.learn(second, None)
    assert verdicts(engine, letter()) == ["spam"]
    engine.learn(first, "ham")
    engine.learn(other, "spam")
    # A nightly job gives the same lesson again, which is no new rescue.
    engine.learn(b"X-Spamnb: spam\n" + first, "ham")
    assert verdicts(engine, letter()) == ["spam"]


def test_two_writers_keep_each_others_rescues(engine, model, monkeypatch):
    first, second, apply = letter(), letter(), engine._store.apply

    def overtaken(change):
        Engine.open(model, cutoffs=ALL_IS_SPAM).learn(second, "ham")
        return apply(change)

    monkeypatch.setattr(engine._store, "apply", overtaken)
    engine.learn(first, "ham")
    assert list(engine.admin.protected_senders().values()) == [2]


def test_a_shared_address_lets_nobody_else_through(engine):
    posted = "To: dev@lists.example\nCc: cy@example.com\nList-Post: <mailto:dev@lists.example>\n"
    engine.record_sent([Email(SENT)])
    unprotectable = [("Dev <dev@lists.example>", posted), (f"Ada <{ME}>", "To: all@example.org\n")]
    unprotectable += [("me@home.example", "To: me@home.example\n"), ("user@example.com", "")]
    spammers = "Pills <user@example.com>", "user@example.com", "user@example.com"
    engine.learn_many([Item("", letter(sender), "spam") for sender in spammers], origin="training")
    # This sender's own mail was filed as spam, and nobody else has used the address.
    engine.learn_many([Item("", letter("zed@deals.example"), "spam") for _ in range(4)], origin="training")
    protectable = [("Bo via Dev <dev@lists.example>", posted, PASSES), ("GLS <user@example.com>",)]
    protectable += [("zed@deals.example",)]
    for sender in unprotectable + protectable:
        engine.learn(letter(*sender), "ham")
    assert verdicts(engine, *(letter(*sender) for sender in protectable)) == ["unsure"] * 3
    unprotectable.append(("Eve via Dev <dev@lists.example>", posted, PASSES))
    assert verdicts(engine, *(letter(*sender) for sender in unprotectable)) == ["spam"] * 5
    assert len(engine.admin.protected_senders()) == 3


def test_spam_from_other_addresses_with_the_same_name_or_domain_costs_no_protection(engine):
    others = [name for number in range(3) for name in (f"info@prize{number}.example", f"Al <a{number}@post.example>")]
    engine.learn_many([Item("", letter(sender), "spam") for sender in others], origin="training")
    engine.learn(letter("info@post.example"), "ham")
    assert verdicts(engine, letter("info@post.example"), letter("Info <info@post.example>")) == ["unsure"] * 2


def test_the_rescued_message_itself_is_no_spam_from_its_address(engine):
    engine.learn(misfiled := letter(), "spam", origin="training")
    engine.learn(misfiled, "ham")
    assert verdicts(engine, letter("Shop Alerts <news@shop.example>")) == ["unsure"]


def test_every_way_to_teach_protects(model, strict):
    said = spamnb("learn", "--ham", stdin=letter("Ann \x1b[2J <a@shop.example>")).out
    assert "Now protected: ann \\x1b[2j <a@shop.example>" in said and "\x1b" not in spamnb("allow").out
    run(BIN / "spamnb-bogofilter", "-n", stdin=letter("b@shop.example"))
    with Classifier.edit(model) as classifier:
        classifier.learn(PHISH.read_bytes(), "ham")
    assert [address for _, address in protected()] == [
        "a@shop.example",
        "b@shop.example",
        "notice@parcel-depot.example",
    ]


def test_a_mistake_in_the_lists_costs_no_lesson(model, tmp_path):
    write(tmp_path / ".config/spamnb/config.toml", "block = ['a b']")
    done = spamnb("learn", "--ham", PHISH)
    assert "1 new message" in done.out and "neither one address" in done.err


def test_protection_is_kept_like_training(model, strict):
    rescued = write(Path("rescued.eml"), letter())
    spamnb("learn", "--ham", rescued)
    Engine.open("other").learn(b"lunch", "ham")
    with redis_server.running() as server:
        for step, where in [
            (["check", "--compact"], model),
            (["prune"], model),
            (["merge", "other", model], model),
            (["train", SAMPLE], model),
            (["merge", model, "other"], server.url),
            (["train", SAMPLE], server.url),
        ]:
            spamnb(*step, "--model", where)
            assert verdicts(Engine.open(where, cutoffs=ALL_IS_SPAM), letter()) == ["unsure"], step
        exported = spamnb("export", "--model", server.url).stdout
        assert exported.splitlines() == sorted(exported.splitlines())
        spamnb("import", stdin=exported)
        assert "cut short" in spamnb("import", stdin=_without(exported), code=1).err
        for where in (model, server.url):
            engine = Engine.open(where, cutoffs=ALL_IS_SPAM)
            assert protected("--model", where) == THE_SHOP and not engine.admin.check(repair=False).damage
            assert "No longer protected" in spamnb("unlearn", rescued, "--model", where).out
            engine.learn(HAM[0].read_bytes(), "ham")
            assert verdicts(engine, letter(), HAM[0].read_bytes()) == ["spam", "ham"]


def _without(exported):
    return b"".join(line for line in exported.splitlines(True) if not line.startswith(b"protected"))


def test_a_repair_loses_only_the_damaged_sender(engine, model):
    engine.learn_many([Item("", letter(f"{name}@shop.example"), "ham") for name in "ab"])
    engine.admin.compact()
    engine.learn(letter("c@shop.example"), "ham")
    write(Path("damaged"), model.read_bytes().replace(b'["a@shop', b'["x@shop')).replace(model)
    assert "Lost: some rescued senders" in spamnb("check", "--repair").out
    assert [address for _, address in protected()] == ["b@shop.example", "c@shop.example"]


def test_a_file_of_format_2_takes_a_rescue():
    path = Path(shutil.copy(ROOT / "tests/data/format-2.joblib", "m"))
    before = path.read_bytes()
    Engine.open(path).learn_many([Item("", b"X-Spamnb: spam\n" + letter(), "ham")], maintain=False)
    assert path.read_bytes().startswith(before) and protected("--model", path) == THE_SHOP
    spamnb("check", "--compact", "--model", path)
    assert records("allow", "--model", path)[0]["rescued"] == 1
