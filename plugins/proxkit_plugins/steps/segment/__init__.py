"""Step rules along a segment, for the Frank–Wolfe methods."""

PLACES: dict[str, str] = {}
