"""Named linear maps."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("operator", __name__, PLACES)
