"""Functions of a matrix's singular values or eigenvalues, each derived from a vector term."""

PLACES: dict[str, str] = {
    "fantope": "symmetric:fantope",
    "max_eigenvalue": "symmetric:max_eigenvalue",
    "neg_log_det": "symmetric:neg_log_det",
    "nuclear": "rectangular:nuclear",
    "nuclear_ball": "rectangular:nuclear_ball",
    "psd": "symmetric:psd",
    "rank_ball": "rectangular:rank_ball",
    "spectral": "rectangular:spectral",
    "spectraplex": "symmetric:spectraplex",
    "stiefel": "stiefel:Stiefel",
    "trace_inverse": "symmetric:trace_inverse",
}
