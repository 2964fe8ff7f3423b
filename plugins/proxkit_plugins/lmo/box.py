"""A box that has an oracle."""

from typing import Any

from proxkit.errors import InputError
from proxkit.protocols import LMO, supports
from proxkit_plugins.prox.box import Box


def box(lower: Any, upper: Any) -> Box:
    """{x : lower ≤ x ≤ upper}, for finite bounds that are numbers or arrays."""
    region = Box(lower, upper)
    if not supports(region, LMO):
        advice = "Give finite bounds, or project onto it with prox('box', ...)."
        raise InputError(f"An unbounded box has no oracle. {advice}")
    return region
