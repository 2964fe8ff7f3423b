"""Course tools: declare a homework once, then hand it out, grade it and run its experiments."""

from proxkit.course.declaration import Case, Exercise, File, Homework, Observed, Rule, load
from proxkit.course.experiments import (
    Claim,
    Experiment,
    Figure,
    Findings,
    Lab,
    Table,
    experiment,
    panels,
)
from proxkit.course.experiments_data import Images
from proxkit.course.kit.comparisons import Close, mismatch, numbers

__all__ = [
    "Case",
    "Claim",
    "Close",
    "Exercise",
    "Experiment",
    "Figure",
    "File",
    "Findings",
    "Homework",
    "Images",
    "Lab",
    "Observed",
    "Rule",
    "Table",
    "experiment",
    "load",
    "mismatch",
    "numbers",
    "panels",
]
