"""The example plugin package installs, and a new process finds it by its entry point."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "proxkit-example"


def run(*arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_installed_package_passes_its_own_tests_and_is_catalogued(tmp_path):
    site = tmp_path / "site"
    run(
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        EXAMPLE,
    )
    shutil.copy(EXAMPLE / "test_example.py", tmp_path)  # away from the package's source
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "encoding": "utf-8"}
    assert "2 passed" in run("pytest", "test_example.py", **there)
    row = r"| `dead_zone` | lam · Σ max(\|xᵢ\| − width, 0). | `lam, width=0.1` | separable |"
    assert row in run("proxkit.catalogue", **there)
