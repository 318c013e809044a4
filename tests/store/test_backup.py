from support import mail, spamnb

from spamnb.engine.correspondents import record_sent
from spamnb.engine.engine import Engine


def test_the_last_copy_of_the_correspondents_is_not_written_over(model):
    without = spamnb("export").stdout
    record_sent(Engine.open(model), mail("News?"))
    for _ in range(2):
        spamnb("import", stdin=without)
    assert "correspondent\t" in spamnb("export", "--model", f"{model}.bak.1").out
