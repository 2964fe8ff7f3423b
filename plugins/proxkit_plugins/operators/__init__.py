"""Named linear maps."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "block": "block:Block",
    "convolution": "convolution:Convolution",
    "difference": "difference:Difference",
    "graph_difference": "graph_difference:GraphDifference",
    "grid_gradient": "grid_gradient:GridGradient",
    "mask": "mask:Mask",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("operator", __name__, PLACES)
