"""A problem solved along a grid of `lam`."""

from proxkit.paths.run import Path, path

__all__ = ["Path", "path"]
