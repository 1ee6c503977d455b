"""The likelihoods. A new one is a file, and a line here."""

from statselect.families.base import Family
from statselect.families.binomial import Binomial
from statselect.families.gaussian import Gaussian
from statselect.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Gaussian, Binomial, Poisson)}
