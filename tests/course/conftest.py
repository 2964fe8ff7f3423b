from pathlib import Path

import attrs
import pytest
from click.testing import CliRunner

from proxkit.cli import main
from proxkit.course import load
from proxkit.course.grading import Grader


@pytest.fixture(scope="session")
def solution():
    return Path(__file__).with_name("solution")


@pytest.fixture(scope="session")
def toolkit():
    return Grader.of(load("convex-toolkit"), seed="a test term")


@pytest.fixture
def grade_edited(toolkit, solution, tmp_path):
    """Grade one file of the solution, picked by its number, after (old, new) replacements."""

    def grade(number, *edits, **changes):
        file = toolkit.homework.files[number - 1]
        text = (solution / file.name).read_text()
        for old, new in edits:
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        (tmp_path / file.name).write_text(text)
        alone = attrs.evolve(toolkit.homework, files=[file])
        return attrs.evolve(toolkit, homework=alone, **changes).grade(tmp_path)

    return grade


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, ["homework", *map(str, words)])
