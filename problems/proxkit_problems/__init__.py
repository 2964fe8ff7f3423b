"""Named problems, each a short declaration of terms."""

from proxkit.registry import Registry, hookimpl

PLACES: dict[str, str] = {
    "lasso": "regression:lasso",
    "ridge": "regression:ridge",
    "elastic_net": "regression:elastic_net",
    "group_lasso": "regression:group_lasso",
    "sparse_logistic": "regression:sparse_logistic",
    "sparse_multinomial": "regression:sparse_multinomial",
    "huber_regression": "regression:huber_regression",
    "fused_lasso": "nonsmooth_fits:fused_lasso",
    "quantile_regression": "nonsmooth_fits:quantile_regression",
    "svm": "nonsmooth_fits:svm",
    "graphical_lasso": "covariance:graphical_lasso",
    "convex_clustering": "clustering:convex_clustering",
    "trust_region": "trust_region:trust_region",
    "simplex_linf": "projections:simplex_linf",
    "fused_projection": "projections:fused_projection",
    "smooth_denoise": "denoising:smooth_denoise",
    "tv_denoise": "denoising:tv_denoise",
    "matrix_completion": "low_rank:matrix_completion",
    "robust_pca": "low_rank:robust_pca",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("problem", __name__, PLACES)
