"""Carries out labels over all the accounts, one at a time, and remembers the latest so that they can be undone."""

import secrets
import threading
from collections.abc import Callable, Iterable, Mapping

from spamnb.accounts.desk import labelling
from spamnb.accounts.desk.account import DeskAccount
from spamnb.accounts.desk.across import holders_of, noting, unknown
from spamnb.accounts.desk.labelling import Act
from spamnb.accounts.desk.ranking import Ranking
from spamnb.accounts.desk.results import Labelled
from spamnb.errors import SpamnbError
from spamnb.items import Label

_UNDOS_KEPT = 50


class Changes:
    """`accounts` returns those that are saved now. `via` names the front end in the history."""

    def __init__(
        self, accounts: Callable[[], list[DeskAccount]], rankings: Mapping[DeskAccount, Ranking], via: str
    ) -> None:
        self._accounts, self._rankings, self._via = accounts, rankings, via
        self._acts: dict[str, list[Act]] = {}
        self._labelling = threading.Lock()

    def label(self, digests: list[bytes], label: Label) -> Labelled:
        """Teach and move these messages, and then settle the unsure mail of the accounts whose model learned."""
        problems, acts = dict[str, str](), list[Act]()
        with self._labelling:
            accounts = self._accounts()
            holders = holders_of(accounts, digests, problems)
            held = {digest for its in holders.values() for digest in its}
            notes = [] if problems else [unknown(digest) for digest in digests if digest not in held]
            taught_engines = []
            for account, its in holders.items():
                acts.append(Act(account.name, self._via))
                with noting(problems, account):
                    labelling.label(account, acts[-1], its, label)
                taught_engines += [account.engine] if acts[-1].messages else []
            acts += self._settle([account for account in accounts if account.engine in taught_engines], problems)
            return self._outcome(digests, acts, notes, problems)

    def settle(self, entry: str) -> Labelled:
        """Judge again the unsure mail that a new entry of the allow or block list covers."""
        problems: dict[str, str] = {}
        with self._labelling:
            return self._outcome([], self._settle(self._accounts(), problems, entry), [], problems)

    def undo(self, token: str) -> Labelled:
        """Undo one of the latest changes. If an account fails, the result has a token for the rest."""
        with self._labelling:
            if token not in self._acts:
                raise SpamnbError("this can no longer be undone: it has been undone already, or it was too long ago")
            accounts, problems = {account.name: account for account in self._accounts()}, dict[str, str]()
            done, notes, unsettled, failed = list[str](), list[str](), 0, list[Act]()
            for act in reversed(self._acts.pop(token)):
                failed.insert(0, act)
                with noting(problems, f"The account '{act.account}'"):
                    if act.account not in accounts:
                        raise SpamnbError("it is no longer saved")
                    undone, its_notes = labelling.undo(accounts[act.account], act)
                    taught = [digest.hex() for digest in act.taught() if digest in undone]
                    done, notes, unsettled = taught + done, its_notes + notes, unsettled + len(undone) - len(taught)
                    del failed[0]
            notes += problems.values()
            return Labelled(list(dict.fromkeys(done)), notes, unsettled, self._token_for(failed), bool(problems))

    def _settle(self, accounts: Iterable[DeskAccount], problems: dict[str, str], entry: str = "") -> list[Act]:
        acts = []
        for account in accounts:
            if account.name not in problems:
                with noting(problems, account):
                    # One lesson leaves the calibration to a background process, and these verdicts need it now.
                    account.engine.admin.maintain()
                    sure = self._rankings[account].no_longer_unsure()
                    if sure := labelling.covered_by(entry, account, sure) if entry else sure:
                        acts.append(Act(account.name, self._via))
                        labelling.settle(account, acts[-1], sure)
        return acts

    def _outcome(self, digests: list[bytes], acts: list[Act], notes: list[str], problems: dict[str, str]) -> Labelled:
        taught = {digest for act in acts for digest in act.taught()}
        return Labelled(
            [digest.hex() for digest in digests if digest in taught],
            list(dict.fromkeys([*notes, *(note for act in acts for note in act.notes), *problems.values()])),
            sum(len(act.messages) - len(act.taught()) for act in acts),
            self._token_for([act for act in acts if act.messages]),
            bool(problems),
            [digest.hex() for act in acts for digest in act.junked()],
        )

    def _token_for(self, acts: list[Act]) -> str:
        if not acts:
            return ""
        self._acts[token := secrets.token_hex(16)] = acts
        if len(self._acts) > _UNDOS_KEPT:
            del self._acts[next(iter(self._acts))]
        return token
