"""Step rules along a segment, for the Frank–Wolfe methods."""

PLACES: dict[str, str] = {
    "open_loop": "open_loop:OpenLoop",
    "short_step": "model_based:ShortStep",
    "adaptive": "model_based:Adaptive",
    "line_search": "line_search:LineSearch",
}
