"""list, describe, check, every help, and the manual's page."""

import re
import shlex
from pathlib import Path

import pytest

import proxkit as pk

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"
RIDGE = """
class Ridge:
    def __init__(self, lam=1.0):
        self.lam = lam
    def value(self, x):
        return self.lam / 2 * (x**2).sum()
    def prox(self, v, step):
        return v / (1 + step * self.lam)
"""


@pytest.mark.parametrize(
    "command", ["", "solve", "predict", "path", "compare", "list", "describe", "check"]
)
def test_each_help_has_an_example(shell, command):
    assert re.search(rf"Examples?:\n(.*\n)?\s+proxkit {command}", shell(f"{command} --help").stdout)


def test_a_mistyped_command_or_name_gets_the_nearest(shell):
    assert "Did you mean 'solve'" in shell("slove", code=2).stderr
    assert "Did you mean 'lasso'" in shell.error("describe laso")
    assert "Did you mean 'prox'" in shell.error("list prx")


def test_list_and_describe_show_the_registry(shell):
    assert shell.json("list problems") == {"problem": pk.names("problem")}
    assert "frank_wolfe" in shell("list").stdout
    assert re.search(r"^l1 +lam · Σ", shell("list prox").stdout, re.MULTILINE)
    assert [entry["kind"] for entry in shell.json("describe huber")] == ["objective", "prox"]
    assert shell("describe prox l1").stdout.startswith("prox l1(lam, weights=None")


def test_check_passes_right_terms_and_fails_wrong_ones(shell):
    assert "passes" in shell("check l1").stdout
    assert "passes" in shell("check step backtracking").stdout
    assert shell.json("check huber --set lam=2 --shape 3,2")[0]["ok"]
    shell.write("mine.py", RIDGE)
    assert "passes" in shell("check mine.py:Ridge --set lam=0.5 --shape 4").stdout
    assert "Did you mean 'Ridge'" in shell.error("check mine.py:Rigde")
    shell.write("mine.py", RIDGE.replace("step * ", ""))
    assert "counterexample" in shell("check mine.py:Ridge --shape 4", code=1).stdout


def test_a_fault_in_users_code_is_one_line_unless_the_traceback_is_asked_for(shell):
    shell.write("mine.py", "1 / 0")
    assert shell("check mine.py:X", code=1).stderr.startswith("Error: ZeroDivisionError")
    with pytest.raises(ZeroDivisionError):
        shell("--traceback check mine.py:X")


def test_the_manuals_commands_run_and_print_what_it_shows(shell):
    """A block after a line such as "`data.csv`:" is that file. A text block is output."""
    blocks = re.findall(
        r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S
    )
    printed, commands = "", 0
    for name, language, text in blocks:
        if name:
            shell.write(name, text)
        elif language == "sh":
            for line in text.splitlines():
                program, *words = shlex.split(line, comments=True)
                assert program == "proxkit"
                printed, commands = shell(shlex.join(words)).stdout, commands + 1
        elif language == "text":
            assert all(line in printed for line in text.splitlines()), printed
    assert commands > 10
