import pytest
from daemon import Daemon


@pytest.fixture
def serve(model, public_folder):
    started = []
    yield lambda *flags: started.append(Daemon(public_folder, flags)) or started[-1]
    for daemon in started:
        if daemon.process.returncode is None:
            daemon.process.terminate()
            assert daemon.process.wait(60) == 0
        assert "Traceback" not in daemon.log.read_text()
