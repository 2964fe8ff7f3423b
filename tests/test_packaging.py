"""proxkit installs and runs outside its checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from test_docs import ROOT, examples

SOURCES = ["pyproject.toml", "README.md", "LICENSE", "framework", "plugins", "problems"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_first_example_runs_from_an_install(source, tmp_path):
    def run(*command, **options):
        return subprocess.check_output(command, cwd=tmp_path, text=True, **options)

    clone, pip = tmp_path / "clone", [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    clone.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, clone)
    if source == "wheel":
        run(*pip, "wheel", *offline, clone)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
            run(*git, *step)
        requirement = f"git+{clone.as_uri()}"
    run(*pip, "install", *offline, "--target", "site", requirement)

    # -S skips the .pth file that would put the checkout on the path.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    script = examples(ROOT / "README.md")[0] + "print(pk.__file__)"
    printed = run(sys.executable, "-S", "-c", script, env=os.environ | {"PYTHONPATH": path})
    assert "converged (optimal)" in printed
    assert str(tmp_path / "site") in printed
    assert (tmp_path / "site" / "proxkit" / "py.typed").exists()
