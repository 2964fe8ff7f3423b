"""Methods that see a few rows at a time."""

PLACES: dict[str, str] = {}
