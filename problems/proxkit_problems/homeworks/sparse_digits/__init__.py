"""Convexity, subgradients and proximal gradient steps, ending in a sparse code for a digit."""

from proxkit.course import Homework
from proxkit_problems.homeworks.sparse_digits import (
    convexity,
    exercises,
    optimality,
    rates,
    recognition,
)


def homework() -> Homework:
    """Subgradients, proximal steps, and ISTA with backtracking to recognise a digit."""
    return Homework(
        "sparse-digits",
        "Sparse digits: from subgradients to ISTA with backtracking",
        "You will compute subgradients and proximal steps, then write ISTA with backtracking and "
        "use it to recognise a digit as a sparse combination of labelled images. Use NumPy only, "
        "and leave your arguments unchanged.",
        exercises.FILES,
        (
            convexity.convexity,
            optimality.subgradients,
            optimality.conditions,
            rates.projected_gradient,
            rates.backtracking,
            recognition.recognition,
        ),
    )
