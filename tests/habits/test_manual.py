"""The manual builds without a warning, which also runs the gallery, and needs no network."""

import re
import subprocess
import sys
from pathlib import Path

import proxkit as pk

ROOT = Path(__file__).parents[2]


def test_the_manual_builds_with_every_gallery_figure_and_no_remote_asset(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ConvergenceWarning" not in done.stderr
    scripts = list((ROOT / "examples" / "gallery").glob("*.py"))
    assert scripts
    for script in scripts:
        page = f"gallery-{script.stem}.html"
        assert f'href="{page}"' in (tmp_path / "gallery.html").read_text(encoding="utf-8")
        (figure,) = re.findall(
            r'src="(figures/.*?)"', (tmp_path / page).read_text(encoding="utf-8")
        )
        assert (tmp_path / figure).stat().st_size > 5000
    remote = re.compile(r"""(src=|<link[^>]*href=|url\()["']?(https?:)?//""")
    for file in (*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")):
        assert not remote.search(file.read_text(encoding="utf-8")), file


def test_the_api_page_lists_exactly_the_public_names():
    listed = set(re.findall(r"`pk\.(\w+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    assert listed == {*pk.__all__, "estimators", "torch"}
