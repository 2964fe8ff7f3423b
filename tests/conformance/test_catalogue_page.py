"""The catalogue page is the registry's."""

import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "catalogue.md"


def test_the_page_is_current_and_every_entry_has_a_formula():
    # A new process, since other tests register names of their own.
    command = [sys.executable, "-m", "proxkit.catalogue"]
    page = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    assert page == PAGE.read_text("utf-8"), "run: python -m proxkit.catalogue > docs/catalogue.md"
    assert "failed to load" not in page
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| `")]
    assert len(rows) > 100
    assert [name for name, formula, *_ in rows if not formula] == []
