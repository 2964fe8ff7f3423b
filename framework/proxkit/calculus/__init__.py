"""Rules that make new terms out of any others, keeping each capability that stays true."""

from proxkit.calculus.conjugation import conjugate
from proxkit.calculus.disjoint import blocks
from proxkit.calculus.eigenvalues import of_eigenvalues
from proxkit.calculus.envelope import moreau_envelope
from proxkit.calculus.linear_term import add_linear
from proxkit.calculus.pointwise import maximum
from proxkit.calculus.quadratic_term import add_quadratic
from proxkit.calculus.set_distance import distance
from proxkit.calculus.singular_values import of_singular_values
from proxkit.terms.compose import compose
from proxkit.terms.scale import scale

__all__ = [
    "add_linear",
    "add_quadratic",
    "blocks",
    "compose",
    "conjugate",
    "distance",
    "maximum",
    "moreau_envelope",
    "of_eigenvalues",
    "of_singular_values",
    "scale",
]
