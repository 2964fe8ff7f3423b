"""Methods for a smooth term, or a smooth term and one prox."""

PLACES: dict[str, str] = {
    "ista": "ista:Ista",
    "ista_backtracking": "ista:IstaBacktracking",
    "fista": "fista:Fista",
}
