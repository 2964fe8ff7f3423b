"""Frank–Wolfe methods, which need only a set's linear oracle."""

PLACES: dict[str, str] = {}
