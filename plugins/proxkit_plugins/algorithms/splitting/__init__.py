"""Methods for several nonsmooth or composed terms."""

PLACES: dict[str, str] = {}
