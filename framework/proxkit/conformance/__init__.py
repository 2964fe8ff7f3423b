"""`check`: tests of a plugin's mathematics, for its author to call in one line."""

from proxkit.conformance.checking import check
from proxkit.conformance.report import Failure, Report

__all__ = ["Failure", "Report", "check"]
