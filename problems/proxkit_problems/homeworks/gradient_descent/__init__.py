"""Gradient descent: its step, what smoothness promises, and runs that reach no minimiser."""

from proxkit.course import Homework
from proxkit_problems.homeworks.gradient_descent import exercises, experiments


def homework() -> Homework:
    """Step sizes, smoothness, and runs of gradient descent that reach no minimiser."""
    return Homework(
        "gradient-descent",
        "Gradient descent: step sizes, smoothness and missing minimisers",
        "Gradient descent repeats x ← x − t·∇f(x). You will write it for least squares, find the "
        "step at which it breaks down, and watch it on functions with two minima or with none. "
        "Use NumPy only, and leave your arguments unchanged.",
        exercises.FILES,
        experiments.ALL,
    )
