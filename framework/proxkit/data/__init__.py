"""Data files: one loader for every format, and safe ways to write."""

from proxkit.data.dataset import Dataset, Samples
from proxkit.data.loading import load
from proxkit.data.mnist import load_mnist
from proxkit.data.output import atomic_write, check_output, csv_text, write_csv

__all__ = [
    "Dataset",
    "Samples",
    "atomic_write",
    "check_output",
    "csv_text",
    "load",
    "load_mnist",
    "write_csv",
]
