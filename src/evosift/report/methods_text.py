"""The Methods of a paper: what TRIPOD+AI asks of a model's description, as far as the data can say it."""

from evosift.report import treatment_text
from evosift.report.finding_text import size, some
from evosift.report.phrases import leading_score, number, p_value
from evosift.stats.evidence import THRESHOLD, corrected_p_value
from evosift.study.finding import Finding
from evosift.study.rivals import INNER_FOLDS
from evosift.version import __version__
from evosift.wording import counted, joined


def methods(finding: Finding) -> str:
    parts = (_data, _gaps, _search, _model, _validation)
    paragraphs = (" ".join(filter(None, part(finding))) for part in parts)
    return "\n\n".join(filter(None, paragraphs))


def _data(finding: Finding) -> list[str]:
    outcome, covariates = finding.outcome, finding.settings["covariates"]
    return [
        f"We searched {counted(finding.columns, 'candidate variable')} in "
        f"{size(finding.rows, finding.groups)} for those that predict {outcome.name}, "
        f"using evosift {__version__} (seed {finding.settings['seed']}).",
        outcome.account(),
        f"The analysis was adjusted for {joined(covariates)}." if covariates else "",
        "Rows were weighted." if finding.weights is not None else "",
        f"Not searched: {some(list(finding.left_out))}." if finding.left_out else "",
        "No rows were resampled to balance the outcome.",
    ]


def _gaps(finding: Finding) -> list[str]:
    if not (table := finding.table_one):
        return []
    gaps = {column.name: whole.gaps for column, (whole, *_) in table.profiles.items() if whole.gaps}
    among = f"the {len(table.profiles):,} variables in Table 1" if table.left_off else "the variables"
    sentences = [note for note in finding.notes if note.startswith("Left out") and " row" in note]
    if not gaps:
        return [*sentences, f"None of {among} had missing values."]
    shares = [
        f"{name} ({gaps[name] / finding.rows:.1%})" for name in sorted(gaps, key=lambda name: -gaps[name])
    ]
    return [
        *sentences,
        f"Of {among}, {len(gaps):,} had missing values: {some(shares)}. These rows were kept: "
        "a missing value met no condition, and in a slope it counted as the median, with an indicator.",
    ]


def _search(finding: Finding) -> list[str]:
    return [
        f"The model is a {finding.outcome.model_name} with at most {finding.settings['max_conditions']} "
        "conditions. Its terms (slopes, bends, steps, categories, products, formulas and Boolean rules) were "
        "chosen by a genetic algorithm, and slopes are flat outside the range of the data.",
        "Each term was given a score test against the others, with a saddlepoint tail and a weighted "
        "Bonferroni correction for every term that could have been tried.",
        f"A term was established at a corrected p < 0.05 ({THRESHOLD:.1f} bits of evidence), which holds the "
        "family-wise error rate to 5%.",
        treatment_text.methods(finding.fit.treatment) if finding.fit.treatment else "",
        "The search was stopped early." if finding.partial else "",
    ]


def _model(finding: Finding) -> list[str]:
    full, model = finding.full_model, finding.fit.model
    tentative = [name for name in full.features if name not in full.established]
    overall = f"corrected {p_value(corrected_p_value(finding.evidence), 'p')}"
    if not full.features:
        return [f"No term was established ({overall})."]
    return [
        f"Established were {joined(full.established)} (overall {overall})."
        if full.established
        else f"No single variable was established, but together they predicted the outcome ({overall}).",
        f"Terms in {joined(tentative)} were kept for prediction as tentative, and could be chance."
        if tentative
        else "",
        f"Each {finding.outcome.measure} comes from an unpenalised refit of all terms together, with a 95% "
        "interval that is conditional on the term's selection.",
        "The coefficients used for prediction were shrunk by a ridge penalty." if len(full.terms) > 1 else "",
        f"A score of {counted(len(model.terms), 'yes/no item')} with whole points from -5 to 5 was then "
        f"found by local search on the penalised likelihood, at {number(model.scale.per_point)} a point on "
        "the linear predictor."
        if model.scale
        else "",
    ]


def _validation(finding: Finding) -> list[str]:
    held_out, sentences = finding.held_out, []
    if held_out:
        grouping = ", keeping groups whole" if finding.groups else ""
        net, trees = held_out.regression, held_out.all_columns
        sentences += [
            f"Performance was estimated by {len(held_out.folds)}-fold cross-validation{grouping}, "
            f"with the whole search repeated in each fold: {leading_score(held_out.model)}.",
            "Calibration and net benefit were assessed on the same held-out predictions; no threshold was "
            "fixed beforehand."
            if finding.features and finding.tested and finding.tested.risks
            else "",
            f"On all variables, an elastic net reached {leading_score(net)} and gradient-boosted trees "
            f"{leading_score(trees)}, each tuned in {INNER_FOLDS} inner folds."
            if net and trees
            else "",
        ]
    if second := finding.without_giveaways:
        names = some([suspect.column for suspect in finding.giveaways])
        result = f": {leading_score(second.held_out.model)}" if second.held_out else ""
        sentences.append(
            f"As {names} nearly determined the outcome, the analysis was repeated on the rest{result}."
        )
    return sentences
