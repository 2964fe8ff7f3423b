import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from proxkit.cli import main


class Shell:
    """Runs `proxkit` in a folder that holds h.csv, whose Lasso at lam = 0.5 gives [2.5, −0.5]."""

    def __init__(self):
        self.write("h.csv", "a,b,y\n1,1,2\n1,-1,4\n-1,1,-4\n-1,-1,-2\n")

    def write(self, name, text):
        Path(name).write_text(text, encoding="utf-8")

    def __call__(self, line, code=0):
        outcome = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert outcome.exit_code == code, outcome.output
        return outcome

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)

    def error(self, line):
        outcome = self(line, code=1)
        assert outcome.stdout == ""
        (message,) = outcome.stderr.splitlines()
        assert "--traceback" not in message  # which marks an error that nobody foresaw
        return message


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell()
