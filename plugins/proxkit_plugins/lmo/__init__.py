"""Sets with a linear minimisation oracle."""

from proxkit.registry import Registry, hookimpl
from proxkit_plugins import prox
from proxkit_plugins.prox import matrix

PLACES: dict[str, str] = {
    "birkhoff": "birkhoff:Birkhoff",
    "box": "box:box",
    "convex_hull": "convex_hull:ConvexHull",
    "gurobi": "gurobi:Gurobi",
    "highs": "highs:Highs",
    "k_sparse": "k_sparse:KSparse",
    "lp_ball": "lp_ball:LpBall",
    "product": "product:product",
}
# Sets that can also project. Each is one class, registered under both kinds.
WITH_PROX = (
    "capped_simplex",
    "fantope",
    "l1_ball",
    "l2_ball",
    "linf_ball",
    "nuclear_ball",
    "simplex",
    "spectraplex",
)


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("lmo", __name__, PLACES)
    for package in (prox, matrix):
        shared = {name: place for name, place in package.PLACES.items() if name in WITH_PROX}
        registry.add_all("lmo", package.__name__, shared)
