"""A grade, as feedback, in Gradescope's format, and as a row of a gradebook."""

import textwrap
from collections.abc import Iterable
from typing import Any

import attrs

from proxkit.course.declaration import Homework, Rule


def plain(text: str) -> str:
    """`text` without the control characters by which it could drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " if c == "\t" else "?" for c in text)


@attrs.frozen
class Mark:
    """The outcome of one test."""

    file: str
    exercise: str
    hidden: bool
    score: float
    max_score: float
    feedback: str = attrs.field(converter=plain)

    @property
    def name(self) -> str:
        return f"{self.file}: {self.exercise}{' (hidden)' * self.hidden}"

    def reduced(self, rule: Rule) -> "Mark":
        """The mark once a broken rule is paid for."""
        note = f"Broken rule, which costs {rule.costs:.0%} of this file: {rule.statement}"
        score = self.score * max(1 - rule.costs, 0)
        return attrs.evolve(self, score=score, feedback=f"{note}\n{self.feedback}")


@attrs.frozen
class Grade:
    """Every mark of one submission."""

    marks: tuple[Mark, ...]
    seconds: float

    @property
    def score(self) -> float:
        return self.total()

    @property
    def max_score(self) -> float:
        return round(sum(mark.max_score for mark in self.marks), 6)

    def total(self, file: str | None = None, exercise: str | None = None) -> float:
        """The score, or that of one file or exercise."""
        chosen = (
            m for m in self.marks if file in (None, m.file) and exercise in (None, m.exercise)
        )
        return round(sum(round(mark.score, 10) for mark in chosen), 6)

    def feedback(self) -> str:
        """A line for each test, with the details of each visible failure."""
        lines, said = [], set()
        for mark in self.marks:
            lines.append(f"{round(mark.score, 2):6g} / {mark.max_score:<5g} {mark.name}")
            if mark.score < mark.max_score and not mark.hidden:
                # A fault of the whole file is the same in each of its tests.
                details = mark.feedback.partition("\n\n")[2]
                text = mark.feedback if details not in said else mark.feedback.split("\n\n")[0]
                said.add(details)
                lines.append(textwrap.indent(text, " " * 8))
        return "\n".join([*lines, f"Total: {round(self.score, 2):g} / {self.max_score:g}"])

    def gradescope(self) -> dict[str, Any]:
        """The contents of results.json."""
        tests = [
            {
                "name": mark.name,
                "score": round(mark.score, 10),
                "max_score": mark.max_score,
                "output": mark.feedback,
                "output_format": "text",
                "visibility": "after_published" if mark.hidden else "visible",
            }
            for mark in self.marks
        ]
        return {"score": self.score, "execution_time": round(self.seconds), "tests": tests}


def fault_results(cause: str) -> dict[str, Any]:
    """The contents of results.json after a fault of the grader's. They hold no score at all."""
    advice = "The autograder failed, through no fault of this submission. Tell the course staff."
    return {"output": advice, "output_format": "text", "extra_data": {"grader_fault": plain(cause)}}


def gradebook(homework: Homework, grades: Iterable[tuple[str, Grade | str]]) -> list[list[Any]]:
    """Headings, then each student's grade, or the grader's fault that prevented one."""
    columns: list[tuple[str, str | None]] = [(file.name, None) for file in homework.files]
    columns += [(file.name, e.name) for file in homework.files for e in file.exercises]
    headings = [f"{file}: {exercise}" if exercise else file for file, exercise in columns]
    rows: list[list[Any]] = [["student", "score", "max_score", *headings, "grader_fault"]]
    for student, grade in grades:
        if isinstance(grade, str):
            cells = [None, homework.points, *[None] * len(columns), plain(grade)]
        else:
            cells = [grade.score, homework.points, *(grade.total(*c) for c in columns), None]
        rows.append([plain(student), *cells])
    return rows
