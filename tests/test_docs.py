"""Every Python example in the README and the manual runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), flags=re.S | re.M)


def run(arguments, folder):
    # A process to each page, since pages register plugins.
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_and_converge(page, tmp_path):
    strict = "import warnings, proxkit\nwarnings.simplefilter('error', proxkit.ConvergenceWarning)"
    (tmp_path / "page.py").write_text("\n".join([strict, *examples(page)]))
    run(["page.py"], tmp_path)


def test_the_demo_reads_its_digit(tmp_path):
    printed = run([ROOT / "examples" / "digits.py"], tmp_path)
    assert "100 converged" in printed
    assert "read as 8, and its label is 8" in printed
    assert (tmp_path / "demo.png").stat().st_size > 10_000
