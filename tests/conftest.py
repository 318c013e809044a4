import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT, SAMPLE, absent, run, spamnb

from spamnb import Classifier

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

# These start their own servers, where no fixture shows it.
_SERVER_FILES = {"test_scheduler.py", "test_shared_redis.py", "test_sweep_on_redis.py"}
# Together these take half the time of the tests that need no server. `pytest --durations 25` finds others.
_SLOW_TESTS = {
    "test_a_file_cut_at_each_byte_of_its_tail_holds_whole_lessons",
    "test_a_large_change_adds_up_and_holds_counts_at_zero",
    "test_a_layer_holds_only_its_own_lessons",
    "test_a_refusal_names_its_cause_and_stops_nothing_else",
    "test_any_message_gets_a_verdict_or_meets_a_limit",
    "test_check_finds_a_flipped_byte_anywhere_and_no_verdict_rests_on_one",
    "test_every_check_of_scikit_learn_passes",
    "test_every_core_gives_the_results_of_one",
    "test_every_form_gives_the_same_scores",
    "test_export_then_import_loses_nothing",
    "test_filter_loses_no_byte",
    "test_kills_in_mid_append_and_mid_fold_lose_no_acknowledged_lesson",
    "test_kills_lose_and_duplicate_nothing",
    "test_many_messages_are_never_learned_as_one",
    "test_one_training_gives_the_model_that_write_batches_give",
    "test_other_flags",
    "test_progress_is_shown_on_a_terminal_only",
    "test_repair_keeps_the_damaged_file_saves_what_is_whole_and_says_what_is_lost",
    "test_the_functions_give_the_scores_of_the_commands",
    "test_the_golden_model_keeps_its_scores_and_can_unlearn",
    "test_twenty_learners_beside_filters_lose_nothing",
}


def _isolate(patch, home):
    for name in [name for name in os.environ if name.startswith(("SPAMNB_", "XDG_", "BOGOFILTER_"))]:
        patch.delenv(name)
    # No test reaches the user's own keyring or service manager.
    patch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    patch.setenv("HOME", str(home))
    patch.chdir(home)


@pytest.fixture(autouse=True, scope="session")
def _isolated_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the user's own model or settings."""
    _isolate(monkeypatch, tmp_path)


@pytest.fixture(scope="session")
def sample_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "model.joblib"
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--model", path)
    return path


@pytest.fixture(scope="session")
def classifier(sample_model):
    return Classifier.load(sample_model)


@pytest.fixture
def model(sample_model, tmp_path, monkeypatch):
    """A copy of the sample's model, which commands find through the environment."""
    path = Path(shutil.copy(sample_model, tmp_path / "model.joblib"))
    monkeypatch.setenv("SPAMNB_MODEL", str(path))
    return path


@pytest.fixture
def public_folder():
    """Mail servers drop root, and then cannot enter pytest's private folders."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """Public mail, from archives kept beside the checkout."""
    archives = sorted((ROOT.parent / "shared" / "corpora").glob("*.tar.xz")) or absent("../shared/corpora")
    folder = tmp_path_factory.mktemp("corpora")
    for archive in archives:
        run("tar", "-xf", archive, "-C", folder)
    return folder


def _needs_server(item):
    """Whether a test starts Dovecot, Postfix, Exim, Redis, Dask, `spamnb serve` or `spamnb review`."""
    chosen = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        item.path.parent.name in ("review", "servers")
        or item.path.name in _SERVER_FILES
        or "server" in item.fixturenames
        # These two fixtures start a server for only some of their parameters.
        or chosen.get("owner") in ("IMAP", "Maildir under Dovecot")
        or chosen.get("connect") == "redis"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark what `make test-quick` leaves out, before `-m` looks at the marks."""
    for item in items:
        if _needs_server(item):
            item.add_marker("server")
        if "corpora" in item.fixturenames or getattr(item, "originalname", "") in _SLOW_TESTS:
            item.add_marker("slow")
