"""A backup finds the user models of a server that was given their folder by a flag."""

from support import PHISH, spamnb


def test_a_backup_holds_the_user_models_of_the_last_server(serve, tmp_path):
    (users := tmp_path / "users").mkdir()
    serve("--user-models", users)
    spamnb("learn", "--spam", "--user", "ada@example.org", "--user-models", users, PHISH)
    assert "1 model, 1 user model" in spamnb("backup", "b.zip").out


def test_a_backup_is_not_replaced_while_a_user_model_is_missing(model, tmp_path):
    (users := tmp_path / "users").mkdir()
    spamnb("learn", "--spam", "--user", "ada@example.org", "--user-models", users, PHISH)
    spamnb("backup", "b.zip", "--user-models", users)
    whole = (tmp_path / "b.zip").read_bytes()
    (users / "ada@example.org.joblib").unlink()
    assert "ada@example.org" in spamnb("backup", "b.zip", "--user-models", users, code=1).err
    assert (tmp_path / "b.zip").read_bytes() == whole
    assert "ada@example.org" in spamnb("backup", "new.zip", "--user-models", users, code=1).err
    assert (tmp_path / "new.zip").exists()
    spamnb("forget", "--user", "ada@example.org", "--user-models", users)
    spamnb("backup", "b.zip", "--user-models", users)
