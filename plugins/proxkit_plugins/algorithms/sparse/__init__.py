"""Methods that work on the few entries that matter."""

PLACES: dict[str, str] = {}
