"""Certificates: the evidence on which alone the driver says "converged"."""

from proxkit.certificates.base import Assessment, Certificate, Certifier
from proxkit.certificates.composite import CompositeCertifier
from proxkit.model import Problem
from proxkit.protocols import LMO, supports
from proxkit.state import Start

__all__ = ["Assessment", "Certificate", "Certifier", "certifier_for"]


def certifier_for(problem: Problem, start: Start) -> Certifier:
    """The strongest certificate that the problem's terms allow."""
    if problem.certifier is not None:
        certifier: Certifier = problem.certifier(problem, start)
        return certifier
    if len(problem.nonsmooth_terms) == 1 and supports(problem.nonsmooth_terms[0], LMO):
        from proxkit.certificates.frank_wolfe import FrankWolfeCertifier

        return FrankWolfeCertifier(problem, start)
    if problem.composite is not None:
        return CompositeCertifier(problem, start)
    from proxkit.certificates.splitting import SplittingCertifier

    return SplittingCertifier(problem, start)
