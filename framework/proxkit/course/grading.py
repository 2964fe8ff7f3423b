"""Grading submissions, and verifying that a homework can be graded."""

import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs

from proxkit.course.declaration import File, Homework
from proxkit.course.examiner import Examiner
from proxkit.course.portable import OWN_PACKAGES
from proxkit.course.results import Grade, Mark
from proxkit.course.sandbox import Limits, account
from proxkit.course.scratch import LARGEST_FILE, listing, locate, scratch_copy
from proxkit.course.starter import starter_files, stub_of
from proxkit.course.suite import DEFAULT_SEED, Test, tests_of
from proxkit.errors import InputError


@attrs.frozen(eq=False)
class Grader:
    """A homework's tests for one seed, built once and used on any number of submissions."""

    homework: Homework
    tests: dict[str, list[Test]]
    limits: Limits
    barred: tuple[str, ...]  # the packages that a submission cannot import
    jobs: int  # how many files run at once

    @classmethod
    def of(
        cls,
        homework: Homework,
        seed: str = DEFAULT_SEED,
        limits: Limits | None = None,
        jobs: int = 4,
    ) -> "Grader":
        tests = {file.name: tests_of(file, seed) for file in homework.files}
        return cls(homework, tests, limits or Limits(), homes(homework), jobs)

    def grade(self, folder: Path) -> Grade:
        """The grade of the submission in `folder`. Raises `GraderFault` if there can be none."""
        if not folder.is_dir():
            raise InputError(f"The submission {folder} is not a folder.")
        began, cancelled, files = time.monotonic(), threading.Event(), self.homework.files
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                by_file = list(pool.map(lambda file: self._marks(file, folder, cancelled), files))
            finally:
                cancelled.set()  # after Ctrl-C or a fault, the other files need not finish
        return Grade(tuple(mark for marks in by_file for mark in marks), time.monotonic() - began)

    def _marks(self, file: File, folder: Path, cancelled: threading.Event) -> list[Mark]:
        source, unusable = locate(folder, file.name), None
        if source is None:
            unusable = f"{file.name} is missing. Hand in a file, not a link, of exactly that name."
        elif source.stat().st_size > LARGEST_FILE:
            source, unusable = None, f"{file.name} is larger than {LARGEST_FILE // 2**20} MB."
        with scratch_copy(file, source, account(self.limits.user)) as root:
            examiner = Examiner(file, root, self.limits, self.barred, cancelled, unusable)
            return examiner.marks(self.tests[file.name])


def homes(homework: Homework) -> tuple[str, ...]:
    """The top-level packages that hold proxkit and the homework's declaration."""
    generators = (e.inputs for file in homework.files for e in file.exercises)
    modules = (getattr(getattr(f, "func", f), "__module__", None) or "" for f in generators)
    found = {module.partition(".")[0] for module in modules} | {homework.package}
    found -= {"", "__main__", "numpy", *sys.stdlib_module_names}
    return tuple(sorted(found.union(OWN_PACKAGES)))


def students(homework: Homework, folder: Path, wanted: bool) -> list[Path]:
    """A folder for each student; or none, if `folder` is itself one submission.

    A single subfolder with the files counts as a class only if a gradebook is `wanted`.
    """
    names = [file.name for file in homework.files]
    subfolders = [entry for entry in listing(folder) if entry.is_dir()]
    holders = [sum(locate(sub, name) is not None for sub in subfolders) for name in names]
    has_own = any((folder / name).is_file() for name in names)
    if wanted:
        return subfolders if any(holders) or not has_own else []
    return subfolders if max(holders) > 1 and not has_own else []


def verify(
    homework: Homework, seed: str = DEFAULT_SEED, user: str | None = None
) -> tuple[Grade, Grade]:
    """The grades of the references and of the stubs, through the same grader as a student's.

    The stubs run as `user`, which shows that the files' libraries load for that account.
    """
    starter_files(homework)  # raises if a comparison cannot be handed out
    grader = Grader.of(homework, seed, Limits(user=user))
    # The references load proxkit, and may have to wait for its compiler.
    trusting = attrs.evolve(grader, barred=(), limits=Limits(seconds=4 * grader.limits.seconds))
    grades = []
    for marker, write in ((trusting, _references_of), (grader, lambda _, file: stub_of(file))):
        with tempfile.TemporaryDirectory(prefix="proxkit-") as folder:
            for file in homework.files:
                Path(folder, file.name).write_text(write(homework, file), "utf-8")
            grades.append(marker.grade(Path(folder)))
    return grades[0], grades[1]


def _references_of(homework: Homework, file: File) -> str:
    exercises = f"load({homework.name!r}).files[{homework.files.index(file)}].exercises"
    definitions = f"globals().update({{e.name: e.solution for e in {exercises}}})"
    return f"from proxkit.course import load\n\n{definitions}\n"
