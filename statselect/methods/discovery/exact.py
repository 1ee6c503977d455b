"""The last steps, on the family's exact fits of the response itself."""

from dataclasses import replace

import numpy as np

from statselect.design.samples.built import BuiltTerms
from statselect.design.samples.cells import effective_cases
from statselect.design.samples.rows import RowSample
from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.discovery.cases import sampled
from statselect.methods.discovery.offers import Offers

# A term must lower the deviance by this many times its mean, whatever it did for the search's aim.
LEAST_GAIN = 1.5
# And by this much more for each term, since a long formula is the harder to read.
_GAIN_PER_TERM = 0.04
# A written term of several columns pays this for each, and twice the log of the number of such terms.
_PER_WRITTEN_COLUMN = 3.0
_MOST_WIDE_TRIALS = 20


def without_needless(candidates: Candidates, luck: np.ndarray) -> Model:
    """`luck` multiplies what each term must gain."""
    model = candidates.model_of(candidates.every_term)
    mean_deviance = model.deviance / max(effective_cases(candidates.sample) - model.df - 1, 1)
    return _pruned(candidates, model, (LEAST_GAIN + _GAIN_PER_TERM * len(luck)) * mean_deviance * luck)


def _pruned(candidates: Candidates, model: Model, charges: np.ndarray) -> Model:
    """Remove, one at a time, the terms that do not gain their charge in deviance."""
    while len(terms := np.flatnonzero(candidates.layout.removable(model.terms))):
        deviance, _, exact = model.trials(terms)
        surplus = deviance - model.deviance - charges[terms]
        while surplus[weakest := surplus.argmin()] < 0 and not exact[weakest]:
            surplus[weakest] = model.trial(terms[weakest])[0] - model.deviance - charges[terms[weakest]]
            exact[weakest] = True
        if surplus[weakest] >= 0:
            break
        model.remove([terms[weakest]])
    return model


def with_wide_terms(candidates: Candidates, offers: Offers, chosen: list[str], paid: dict[str, float]) -> list[str]:
    """Try each written term of several columns, in place of whatever it makes needless among its variables' terms."""
    if not offers.wide:
        return chosen
    assert isinstance(candidates.sample, RowSample)
    sample = sampled(candidates.sample, offers.variables, candidates.options.seed)
    texts = list(dict.fromkeys([*chosen, *(text for term, own in offers.wide.items() for text in [*own, term])]))
    built = BuiltTerms.of(sample, texts, offers.kept)
    inner = replace(candidates, sample=built.on(sample))
    model = inner.model_of(np.arange(len(texts)) < len(chosen))
    choice = 2 * np.log(len(offers.wide))
    own = [_PER_WRITTEN_COLUMN * width + choice for width in inner.layout.blocks.widths]
    charges = np.array([paid.get(text, charge) for text, charge in zip(texts, own, strict=True)])
    charges *= candidates.family.dispersion(inner.sample, model)
    wide = np.array([texts.index(text) for text in offers.wide])
    for term in wide[np.argsort(model.trials(wide)[0] + charges[wide], kind="stable")[:_MOST_WIDE_TRIALS]]:
        needed = inner.layout.with_margins([term])
        if not (needed & ~model.terms).any():
            continue
        rivals = np.array([set(each.variables) <= set(built.terms[term].variables) for each in built.terms])
        trial = model.copy()
        trial.add(inner.layout.in_order(needed & ~model.terms))
        trial = _pruned(inner, trial, np.where(rivals & ~needed, charges, -np.inf))
        fits = trial.terms.sum() <= (candidates.options.max_terms or np.inf) and trial.df < inner.cases / 2
        if fits and trial.deviance + charges[trial.terms].sum() < model.deviance + charges[model.terms].sum():
            model = trial
    return [text for text, inside in zip(texts, model.terms, strict=True) if inside]
