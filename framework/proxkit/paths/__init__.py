"""A problem solved along a grid of `lam`."""

from proxkit.paths.result import Path
from proxkit.paths.run import path

__all__ = ["Path", "path"]
