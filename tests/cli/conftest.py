import io

import pytest

from skactiverank._cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a scratch folder, check its exit code, return its output."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0, typed="", with_warnings=False):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == code, out + err
        return out + err * with_warnings if code == 0 else err

    return run
