"""Smooth terms."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "least_squares": "least_squares:least_squares",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("objective", __name__, PLACES)
