"""Course tools: declare a homework once, then hand it out, grade it and run its experiments."""

from proxkit.course.declaration import Case, Exercise, File, Homework, Observed, Rule, load
from proxkit.course.kit.comparisons import Close, mismatch, numbers

__all__ = [
    "Case",
    "Close",
    "Exercise",
    "File",
    "Homework",
    "Observed",
    "Rule",
    "load",
    "mismatch",
    "numbers",
]
