from support import mail, spamnb

from spamnb.engine import Engine
from spamnb.mail.email import Email


def test_the_last_copy_of_the_correspondents_is_not_written_over(model):
    without = spamnb("export").stdout
    Engine.open(model).record_sent([Email(mail("News?"))])
    for _ in range(2):
        spamnb("import", stdin=without)
    assert "correspondent\t" in spamnb("export", "--model", f"{model}.bak.1").out
