"""The likelihoods. A new one is a file, and a line here."""

from statselect.families.base import Family
from statselect.families.binomial import Binomial
from statselect.families.cox import Cox
from statselect.families.gamma import Gamma
from statselect.families.gaussian import Gaussian
from statselect.families.negative_binomial import NegativeBinomial
from statselect.families.poisson import Poisson
from statselect.families.tweedie import Tweedie

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Gaussian, Binomial, Poisson, NegativeBinomial, Gamma, Tweedie, Cox)
}
