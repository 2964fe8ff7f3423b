"""Methods for several nonsmooth or composed terms."""

PLACES: dict[str, str] = {
    "admm": "admm:Admm",
    "douglas_rachford": "douglas_rachford:DouglasRachford",
    "three_operator": "three_operator:ThreeOperator",
    "primal_dual": "primal_dual:PrimalDual",
    "covariance_descent": "covariance_descent:CovarianceDescent",
    "fusion_admm": "fusion_admm:FusionAdmm",
    "interior_point": "interior_point:InteriorPoint",
    "dual_coordinate": "dual_coordinate:DualCoordinate",
}
