"""A backup finds the user models of a server that was given their folder by a flag."""

from support import PHISH, spamnb


def test_a_backup_holds_the_user_models_of_the_last_server(serve, tmp_path):
    (users := tmp_path / "users").mkdir()
    serve("--user-models", users)
    spamnb("learn", "--spam", "--user", "ada@example.org", "--user-models", users, PHISH)
    assert "1 model, 1 user model" in spamnb("backup", "b.zip").out
