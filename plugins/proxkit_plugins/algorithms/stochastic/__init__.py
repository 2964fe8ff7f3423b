"""Methods that see a few rows at a time."""

PLACES: dict[str, str] = {
    "stochastic_prox": "methods:StochasticProx",
    "saga": "methods:Saga",
    "svrg": "methods:Svrg",
}
