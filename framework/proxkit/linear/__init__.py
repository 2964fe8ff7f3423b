"""Linear operators. Dense, sparse and matrix-free data differ here and nowhere else."""

from proxkit.linear.base import HasColumns, Identity, Operator
from proxkit.linear.convert import as_operator
from proxkit.linear.norms import squared_norm

__all__ = ["HasColumns", "Identity", "Operator", "as_operator", "squared_norm"]
