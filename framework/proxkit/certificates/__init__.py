"""Certificates: the evidence on which alone the driver says "converged"."""

from proxkit.certificates.base import Assessment, Certificate, Certifier
from proxkit.certificates.composite import CompositeCertifier
from proxkit.errors import InputError
from proxkit.model import Problem
from proxkit.state import Start

__all__ = ["Assessment", "Certificate", "Certifier", "certifier_for"]


def certifier_for(problem: Problem, start: Start) -> Certifier:
    """The strongest certificate that the problem's terms allow."""
    if problem.certifier is not None:
        certifier: Certifier = problem.certifier(problem, start)
        return certifier
    if problem.composite is not None:
        return CompositeCertifier(problem, start)
    raise InputError("No certificate covers this sum of terms.")
