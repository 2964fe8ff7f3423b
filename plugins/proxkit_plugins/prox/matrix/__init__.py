"""Functions and sets of matrices, through their singular values or eigenvalues."""

PLACES: dict[str, str] = {}
