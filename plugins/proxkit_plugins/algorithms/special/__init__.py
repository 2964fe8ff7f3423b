"""Methods for one kind of problem."""

PLACES: dict[str, str] = {
    "subgradient": "subgradient:Subgradient",
    "eigen_trust_region": "eigen_trust_region:EigenTrustRegion",
}
