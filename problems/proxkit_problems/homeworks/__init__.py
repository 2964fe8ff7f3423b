"""The homeworks that ship with proxkit, a folder to each."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "convex-toolkit": "convex_toolkit:homework",
    "gradient-descent": "gradient_descent:homework",
    "sparse-digits": "sparse_digits:homework",
    "proximal-methods": "proximal_methods:homework",
    "duality-admm": "duality_admm:homework",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("homework", __name__, PLACES)
