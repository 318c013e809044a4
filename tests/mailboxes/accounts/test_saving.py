"""Settings files as users write them."""

import re

import pytest
from support import write
from users import settings_path

from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.accounts.saving import save
from spamnb.config import Config
from spamnb.errors import SpamnbError

FILES = {
    "unnamed": '# 1\n[imap] # 2\nhost = "h" # 3\nuser = "a#b"\njunk = "J" # 4\n\n# 5\n[sweep]\nquiet_days = 3 # 6',
    "Windows": '\ufeff# 1\r\n[IMAP.default]\r\nHost = "h" # 2\r\nuser = "u"\r\nSkip-Folders = [\r\n"a", # 3\r\n]\r\n',
    "apart": '[imap.default]\nhost = "h" # 1\njunk = "J" # 2\n# 3\n[sweep]\n# 4\n[imap.b]\nhost = "i"\n',
    "dotted": '# 1\nimap.host = "h" # 2\nimap.junk = "J" # 3\n',
    "inline": '[imap]\ndefault = { host = "h", junk = "J" } # 1\n',
}
NEW = SavedAccount("imap", 'a.b@c "é"', {"host": "n", "user": "u", "keyring": True, "skip_folders": ["x\\y"]})
CHANGED = SavedAccount("imap", "default", {"host": "other", "user": "u", "port": 143, "skip_folders": ["b"]})


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_adding_and_changing_keep_every_comment_and_every_other_account(text):
    write(settings_path(), text)
    before = saved_accounts(Config())
    save(Config(), NEW)
    assert settings_path().read_bytes().decode().startswith(text.removeprefix("\ufeff"))
    assert saved_accounts(Config()) == [*before, NEW]
    save(Config(), CHANGED)
    assert saved_accounts(Config()) == [CHANGED, *before[1:], NEW]
    assert sorted(re.findall(r"# \d", settings_path().read_text())) == re.findall(r"# \d", text)


def test_a_file_that_has_no_room_for_an_account_is_left_alone():
    write(settings_path(), text := 'imap = { host = "h", user = "u" }\n')
    with pytest.raises(SpamnbError, match="a table of its own"):
        save(Config(), NEW)
    assert settings_path().read_text() == text
