"""Methods that work on the few entries that matter."""

PLACES: dict[str, str] = {
    "coordinate_descent": "coordinate_descent:CoordinateDescent",
    "prox_newton": "prox_newton:ProxNewton",
    "working_set": "working_set:WorkingSet",
}
