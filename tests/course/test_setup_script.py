"""Each branch of the bundle's setup.sh, against stand-ins for apt, Python, pip and uv."""

import os
import subprocess

import pytest

from proxkit.course.templates import filled

# Every stand-in is this script. It logs the call, and leaves what the real program would.
STAND_IN = r"""#!/bin/bash
place() { mkdir -p "$(dirname "$1")" && cp "$0" "$1"; }
call="${0#"$TOP"/} $*"
echo "$call" >> "$TOP/log"
case $call in
    "bin/apt-get install"*) touch "$TOP/has_venv" ;;
    *"import ensurepip") [ -e "$TOP/has_venv" ] ;;
    *version_info*) [ -z "$OLD" ] ;;
    *" -m venv "*) [ -e "$TOP/has_venv" ] && place "$3/bin/python" ;;
    *"pip install "*" uv") place bootstrap/bin/uv ;;
    *"uv --no-cache venv"*) place venv/bin/python ;;
    *--torch-backend*) [ "$FAILS" != torch ] ;;
    *"homework verify"*) [ "$FAILS" != verify ] ;;
esac
"""
LANDMARKS = "apt-get install", "python3 -m venv venv", "--managed-python", "--torch-backend cpu"


def set_up(top, requirements, *, has_venv=True, old="", fails="", script="source/setup.sh"):
    """The exit status, and the calls that were made."""
    for folder in ("bin", "autograder/source"):
        (top / folder).mkdir(parents=True)
    for name in ("apt-get", "python3"):
        (top / "bin" / name).write_text(STAND_IN)
        (top / "bin" / name).chmod(0o755)
    if has_venv:
        (top / "has_venv").touch()
    (top / "autograder/source/requirements.txt").write_text(requirements)
    text = filled("setup.sh", name="mine")
    assert text.count("/usr/bin/python3") == 1
    (top / "autograder" / script).write_text(text.replace("/usr/bin/python3", f"{top}/bin/python3"))
    variables = {"PATH": f"{top}/bin:{os.defpath}", "TOP": str(top), "OLD": old, "FAILS": fails}
    outcome = subprocess.run(["bash", top / "autograder" / script], env=variables, cwd="/")
    return outcome.returncode, (top / "log").read_text().splitlines()


@pytest.mark.parametrize(
    ("requirements", "machine", "reached"),
    [
        ("numpy\ntorchvision\n", {}, [False, True, False, False]),
        ("numpy\n", {"has_venv": False, "script": "setup.sh"}, [True, True, False, False]),
        ("numpy\ntorch>=2.4\n", {"has_venv": False, "old": "yes"}, [True, False, True, True]),
        ("torch\n", {"fails": "torch"}, [False, True, False, True]),
    ],
)
def test_each_kind_of_machine_ends_verified(tmp_path, requirements, machine, reached):
    status, calls = set_up(tmp_path, requirements, **machine)
    assert status == 0
    assert [any(mark in call for call in calls) for mark in LANDMARKS] == reached
    assert calls[-2].startswith("venv/bin/python -m pip install") and " -r " in calls[-2]
    assert "homework verify mine" in calls[-1]
    assert calls[-1].endswith("--user=nobody") == (os.geteuid() == 0)
    assert not (tmp_path / "autograder/source").stat().st_mode & 0o077


def test_a_grader_that_does_not_verify_fails_the_build(tmp_path):
    assert set_up(tmp_path, "numpy\n", fails="verify")[0] == 1
