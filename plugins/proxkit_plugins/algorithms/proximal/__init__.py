"""Methods for a smooth term, or a smooth term and one prox."""

PLACES: dict[str, str] = {
    "gradient_descent": "ista:GradientDescent",
    "projected_gradient": "ista:ProjectedGradient",
    "ista": "ista:Ista",
    "ista_backtracking": "ista:IstaBacktracking",
    "fista": "fista:Fista",
    "lbfgs": "lbfgs:Lbfgs",
    "panoc": "panoc:Panoc",
    "proximal_point": "proximal_point:ProximalPoint",
}
