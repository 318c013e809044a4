"""Shows the folders, learns from them, and shows what a first sweep would move."""

from typing import Any

from spamnb.accounts.places import Link
from spamnb.accounts.saved import SavedAccount, choices_of
from spamnb.cli.setup_steps.questions import Questions
from spamnb.cli.shared import common, mailbox_runs
from spamnb.config import Config
from spamnb.engine import Engine, choose
from spamnb.errors import SpamnbError, UnreachableError
from spamnb.mailboxes.mailbox import Mailbox
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.sweep import Decision, Sweep
from spamnb.util.display import counted

_MOST_SHOWN = 10
_SUBJECT_CHARACTERS = 60
_NONE = "-"
_FOLDER_QUESTIONS = {
    "junk": ("The folder for spam", "--junk"),
    "skip_folders": ("Folders not to learn from (separate them with commas; * is a wildcard)", "--skip-folder"),
    "unsure_folder": ("A folder for unsure mail (without one, it stays in the inbox)", "--unsure-folder"),
    "ham_folders": ("The only folders to learn wanted mail from (separate them with commas)", "--ham-folder"),
    "sent_folder": ("The folder of sent mail", "--sent-folder"),
}
_ASKED_ONLY_IF_SET = ("ham_folders", "sent_folder")


def agree_on_folders(config: Config, ask: Questions, account: SavedAccount, link: Link) -> SavedAccount:
    """Show each folder with its role and size, until the user agrees."""
    while True:
        print()
        # As a dry run, so that no lock is held while the user thinks.
        with link.opened(account.engine(config), dry_run=True) as (mailbox, state):
            # Where there is a Junk folder already, an unknown name from a flag is more likely a typing mistake.
            has_junk = "junk" in mailbox.folders().values()
            if (junk := account.settings.get("junk")) and not has_junk:
                _offer_to_create(mailbox, junk, ask)
            try:
                mailbox_runs.show_folders(mailbox, choices_of(account.settings), state)
            except UnreachableError:
                raise
            except SpamnbError as error:
                ask.try_again(error)
            else:
                if ask.confirm("Learn from these folders?"):
                    return account
            settings = _ask_folders(account.settings, ask)
            if (junk := settings.get("junk")) and junk != account.settings.get("junk") and has_junk:
                _offer_to_create(mailbox, junk, ask)
        account = account._replace(settings=settings)


def train_and_preview(config: Config, account: SavedAccount, link: Link, limit: int, *, trust_folders: bool) -> None:
    """Learn from the folders, and then judge the new mail without moving any."""
    engine = common.open_engine(str(account.model(config)), (), config=config, keeps_history=True)
    choices = choices_of(account.settings)._replace(trust_folders=trust_folders)
    print()
    try:
        with link.opened(engine, dry_run=False) as (mailbox, state):
            mailbox_runs.train(mailbox, choices, state, engine, limit, lists_folders=False)
    except KeyboardInterrupt:
        raise SpamnbError("interrupted. No setting was changed. Run 'spamnb setup' again to continue") from None
    if not (engine.admin.exists() or engine.admin.has_base()):
        # The mailbox is empty. Sweeps need a model to learn into.
        engine.admin.replace_with(Engine.in_memory(choose()).admin)
    print()
    if engine.reason_to_abstain():
        common.say("Nothing will be moved yet: the model needs more training. Move spam into Junk as it arrives.")
        return
    with link.opened(engine, dry_run=True) as (mailbox, state):
        events = Sweep(Session(mailbox, choices, state, engine.in_memory_copy()), None).plan()
        decisions = (event for event in events if isinstance(event, Decision))
        _show(list(common.with_progress(decisions, "Classifying")))


def _offer_to_create(mailbox: Mailbox, typed: str, ask: Questions) -> None:
    name = mailbox.spelling(typed)
    is_there = name.casefold() in map(str.casefold, mailbox.folders())
    if not is_there and ask.confirm(f"There is no folder {name}. Create it?"):
        try:
            mailbox.create(name)
        except SpamnbError as error:
            ask.try_again(error)


def _show(decisions: list[Decision]) -> None:
    moves = [decision for decision in decisions if decision.target]
    if not decisions:
        common.say("A sweep would move nothing now: the inbox has no new, unread mail.")
        return
    common.say(f"A sweep would move {len(moves):,} of {counted(len(decisions), 'new message')}{':' if moves else '.'}")
    # The least certain come first, since a mistake would be among them.
    for move in sorted(moves, key=lambda move: (move.verdict.label != "spam", move.verdict.probability))[:_MOST_SHOWN]:
        common.say(f"  to {move.target}: {move.subject[:_SUBJECT_CHARACTERS] or '(no subject)'}")
    if len(moves) > _MOST_SHOWN:
        common.say(f"  and {len(moves) - _MOST_SHOWN:,} more, which 'spamnb sweep --dry-run' lists")


def _ask_folders(settings: dict[str, Any], ask: Questions) -> dict[str, Any]:
    ask.tell(f"Press Enter to keep an answer, or type {_NONE} to clear it.")
    settings = dict(settings)
    for key, (question, flag) in _FOLDER_QUESTIONS.items():
        if key in _ASKED_ONLY_IF_SET and key not in settings:
            continue
        is_list = key.endswith("folders")
        before = ", ".join(settings.get(key, ())) if is_list else settings.get(key, "")
        answer = ask.text(question, flag, before)
        if answer == _NONE:
            settings.pop(key, None)
        elif answer != before:
            settings[key] = [name.strip() for name in answer.split(",") if name.strip()] if is_list else answer
    return settings
