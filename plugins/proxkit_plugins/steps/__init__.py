"""Step rules, shared between algorithms."""

from proxkit.registry import Registry, hookimpl
from proxkit_plugins.steps import segment

PLACES: dict[str, str] = {
    "constant": "constant:Constant",
    "backtracking": "backtracking:Backtracking",
    "growing_backtracking": "backtracking:GrowingBacktracking",
    "barzilai_borwein": "barzilai_borwein:BarzilaiBorwein",
    "diminishing": "diminishing:Diminishing",
    "polyak": "polyak:Polyak",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("step", __name__, PLACES)
    registry.add_all("step", segment.__name__, segment.PLACES)
