"""Subgradient, proximal point, accelerated and stochastic methods."""

from proxkit.course import Homework
from proxkit_problems.homeworks.proximal_methods import classifier, exercises, proxes, subgradients


def homework() -> Homework:
    """Subgradient steps, proxes, and accelerated and stochastic training of a digit classifier."""
    return Homework(
        "proximal-methods",
        "Proximal methods: subgradients, proxes, acceleration and minibatches",
        "You will write the subgradient method, three proxes and the proximal point method, then "
        "train a sparse softmax classifier with plain, accelerated and stochastic proximal "
        "gradient steps. Use NumPy only, and leave your arguments unchanged.",
        exercises.FILES,
        (
            subgradients.method,
            proxes.three_proxes,
            proxes.refinement,
            classifier.acceleration,
            classifier.minibatches,
            classifier.momenta,
        ),
    )
