"""The convex-toolkit homework: four files of 100 points, a module to each."""

from proxkit.course import Homework
from proxkit_problems.homeworks.convex_toolkit import (
    autograd,
    convex,
    experiments,
    frank_wolfe,
    lasso,
)


def homework() -> Homework:
    return Homework(
        "convex-toolkit",
        "A toolkit for convex optimisation",
        "Build the basic tools by hand: gradients and gradient descent, backward passes for "
        "autograd, the proximal gradient method for the Lasso, and Frank–Wolfe over a polytope.",
        [convex.FILE, autograd.FILE, lasso.FILE, frank_wolfe.FILE],
        experiments.ALL,
    )
