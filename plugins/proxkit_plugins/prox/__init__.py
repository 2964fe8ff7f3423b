"""Terms with a proximal operator."""

from proxkit.registry import Registry, hookimpl
from proxkit_plugins.prox import matrix

PLACES: dict[str, str] = {
    "affine": "affine:Affine",
    "berhu": "losses:Berhu",
    "box": "box:Box",
    "capped_simplex": "simplex:CappedSimplex",
    "elastic_net": "kinked:ElasticNet",
    "epsilon_insensitive": "losses:EpsilonInsensitive",
    "group_l2": "groups:GroupL2",
    "halfspace": "affine:Halfspace",
    "hinge": "losses:Hinge",
    "huber": "losses:Huber",
    "hyperplane": "affine:Hyperplane",
    "l0": "concave:L0",
    "l0_ball": "largest:L0Ball",
    "l1": "l1:L1",
    "l1_ball": "simplex:L1Ball",
    "l2": "euclidean:L2",
    "l2_ball": "euclidean:L2Ball",
    "linear": "linear:Linear",
    "linf": "largest:Linf",
    "linf_ball": "box:LinfBall",
    "log_barrier": "barriers:LogBarrier",
    "log_sum": "concave:LogSum",
    "lq": "concave:Lq",
    "maximum": "largest:Maximum",
    "mcp": "concave:MCP",
    "monotone": "ordered:Monotone",
    "negative_entropy": "barriers:NegativeEntropy",
    "nonnegative": "kinked:Nonnegative",
    "pinball": "kinked:Pinball",
    "scad": "concave:SCAD",
    "second_order_cone": "euclidean:SecondOrderCone",
    "simplex": "simplex:Simplex",
    "slope": "ordered:Slope",
    "sparse_group": "groups:SparseGroup",
    "sphere": "euclidean:Sphere",
    "squared_l2": "kinked:SquaredL2",
    "sum_largest": "largest:SumLargest",
    "tv1d": "tv1d:TV1D",
    "zero": "kinked:Zero",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("prox", __name__, PLACES)
    registry.add_all("prox", matrix.__name__, matrix.PLACES)
