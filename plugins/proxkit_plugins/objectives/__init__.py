"""Smooth terms."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "function": "function:function",
    "grid_smoothness": "grid_smoothness:GridSmoothness",
    "huber": "huber:huber",
    "least_squares": "least_squares:least_squares",
    "logistic": "logistic:logistic",
    "logsumexp": "logsumexp:LogSumExp",
    "multinomial": "multinomial:multinomial",
    "poisson": "poisson:poisson",
    "quadratic": "quadratic:quadratic",
    "squared_distance": "squared_distance:SquaredDistance",
    "squared_hinge": "squared_hinge:squared_hinge",
    "torch": "torch_function:TorchFunction",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("objective", __name__, PLACES)
