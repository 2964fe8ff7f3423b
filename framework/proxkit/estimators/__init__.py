"""Linear models for scikit-learn, with any loss and any penalty."""

from proxkit.estimators.models import Classifier, ClassifierCV, Regressor, RegressorCV

__all__ = ["Classifier", "ClassifierCV", "Regressor", "RegressorCV"]
