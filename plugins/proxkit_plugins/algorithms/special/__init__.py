"""Methods for one kind of problem."""

PLACES: dict[str, str] = {}
