"""Sets with a linear minimisation oracle."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("lmo", __name__, PLACES)
