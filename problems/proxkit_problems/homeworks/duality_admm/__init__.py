"""What duality certifies and screens, and ADMM on four problems."""

from proxkit.course import Homework
from proxkit_problems.homeworks.duality_admm import clustering, duality, exercises, splitting


def homework() -> Homework:
    """The trust-region problem, safe screening, and ADMM up to convex clustering."""
    return Homework(
        "duality-admm",
        "Duality and ADMM: certificates, screening and splitting",
        "You will use duality to solve a nonconvex problem exactly and to discard features before "
        "a Lasso is solved. Then you will derive ADMM's steps for four problems. Use NumPy only, "
        "and leave your arguments unchanged.",
        exercises.FILES,
        (duality.trust_region, duality.screening, splitting.closed_forms, clustering.clustering),
    )
