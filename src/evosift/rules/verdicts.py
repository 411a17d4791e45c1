"""What a fit says of each of its input columns."""

from collections.abc import Hashable, Sequence

import pandas as pd

from evosift.rules.model import Fit


def verdict_table(fit: Fit, variants: Sequence[Hashable] | None = None) -> pd.DataFrame:
    """A row for each input column. A fit does not list all its `variants`, only those on its shortlist."""
    model, weighed = fit.model, fit.verdicts
    covariates = [name for term in model.terms if term.standing == "covariate" for name in term.features]
    stand_ins: dict[Hashable, list[Hashable]] = {name: [] for name in model.features}
    for name, other, _ in weighed.stand_ins:
        stand_ins.get(name, []).append(other)
    # A score may leave out a column of the full model, whose effects it still carries.
    in_full: dict[str, list[Hashable]] = {"established": [], "tentative": [], "covariate": []}
    for effect in (model.scale and fit.front[fit.chosen].effects) or ():
        in_full[effect.standing] += [name for name in effect.features if name not in covariates]
    # A later entry overrules an earlier one.
    verdicts = {
        **dict.fromkeys(weighed.columns, "no evidence"),
        **dict.fromkeys((other for others in stand_ins.values() for other in others), "stand-in"),
        **dict.fromkeys([column.name for column in model.columns] + covariates, "covariate"),
        **dict.fromkeys([*model.features, *in_full["tentative"]], "tentative"),
        **dict.fromkeys(model.established, "established"),
        **dict.fromkeys(in_full["established"], "established"),
    }
    names = list(fit.inputs) or list(dict.fromkeys([*(variants or ()), *verdicts]))
    evidence, p_values = (
        dict(zip(weighed.columns, values, strict=True)) for values in (weighed.evidence, weighed.p_values)
    )
    absent = "left out" if fit.inputs and weighed.columns else "no evidence"
    return pd.DataFrame(
        {
            "verdict": [verdicts.get(name, absent) for name in names],
            "evidence": [evidence.get(name, float("nan")) for name in names],
            "p_value": [p_values.get(name, float("nan")) for name in names],
            "stand_ins": [stand_ins.get(name, []) for name in names],
        },
        index=pd.Index(names, name="column", tupleize_cols=False),
    )
