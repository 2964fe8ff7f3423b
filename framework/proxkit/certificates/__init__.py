"""Certificates: the evidence on which alone the driver says "converged"."""

from proxkit.certificates.base import Assessment, Certificate, Certifier
from proxkit.certificates.composite import CompositeCertifier
from proxkit.model import Problem
from proxkit.protocols import LMO, Prox, supports
from proxkit.state import Start
from proxkit.terms.compose import Composed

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
    if not all(map(_has_prox_or_oracle, problem.nonsmooth_terms)):
        from proxkit.certificates.subgradient import SubgradientCertifier

        return SubgradientCertifier(problem, start)
    from proxkit.certificates.splitting import SplittingCertifier

    return SplittingCertifier(problem, start)


def _has_prox_or_oracle(term: object) -> bool:
    if supports(term, Prox) or supports(term, LMO):
        return True
    return isinstance(term, Composed) and _has_prox_or_oracle(term.inner)
