"""Named problems, each a short declaration of terms."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "lasso": "regression:lasso",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("problem", __name__, PLACES)
