"""`evosift validate`."""

from dataclasses import replace
from pathlib import Path

from evosift.cli.flags import with_flags
from evosift.cli.options import DEFAULT_READING, At, File, Group, Json, ModelFile, Reading, Size
from evosift.cli.outputs import DEFAULT_FOLDER, as_json, check_outputs
from evosift.cli.terminal import show, tell
from evosift.errors import InputError

_FILES = ("report.html", "result.json")


def validate(
    model: ModelFile,
    file: File,
    /,
    *,
    target: str | None = None,
    time: str | None = None,
    event: tuple[str, ...] = (),
    exposure: str | None = None,
    group: Group = None,
    weight: str | None = None,
    at: At = None,
    size: Size = None,
    pheno: Path | None = None,
    out: Path = DEFAULT_FOLDER / "validate",
    json: Json = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Test a saved model on a second cohort: discrimination, calibration, and the columns that moved.

    Parameters
    ----------
    target
        The column that holds the outcome, if it has another name than in training.
    time
        The column that holds how long each row was followed, if it has another name than in training.
    event
        The status that means the event, if it is written otherwise than in training.
    exposure
        The column that holds what each count was counted over, if it has another name than in training.
    weight
        The column that holds sampling weights.
    pheno
        For PLINK or VCF: the file that holds the outcome and the model's covariates.
    out
        The folder for report.html, result.json, and the tables and figures.
    """
    from evosift.cli.validation_summary import summarise
    from evosift.data.targets import link_column, restate_outcome
    from evosift.io.genotype_files import is_genotype_file, source_files
    from evosift.io.writing import write_files
    from evosift.report.page import EXTRAS, report_files
    from evosift.rules.saving import load_fit, pick_model
    from evosift.study.cohort_files import read_cohort, read_genotyped_cohort
    from evosift.study.second_cohort import validate_rows

    if (out / "model.json").exists():
        raise InputError(f"{out} holds a model and its report, which this would replace; give another --out")
    check_outputs(out, [*_FILES, *EXTRAS], [model, *source_files(file), pheno])
    fit = load_fit(model)
    chosen, has_genotypes = pick_model(fit, size).at(at), is_genotype_file(file)
    if pheno and not has_genotypes:
        raise InputError("--pheno goes with a PLINK or VCF file")
    given = {"target": target, "time": time, "exposure": exposure, "group": group, "weight": weight}
    names = {"target": chosen.target, **link_column(chosen.link)}
    names |= {role: name for role, name in given.items() if name is not None}
    table, roles, notes = (
        read_genotyped_cohort(chosen, file, names, pheno)
        if has_genotypes
        else read_cohort(chosen, file, names, reading.settings())
    )
    follow_up = {role: roles.get(role) for role in ("time", "exposure")}
    y = restate_outcome(chosen.link, None, roles["target"], event=event or None, **follow_up)
    result = validate_rows(fit, chosen, table, y, roles.get("group"), roles.get("weight"), notes)
    result = replace(result, settings={**result.settings, **names, "event": list(event), "size": size})
    text = as_json(result.to_dict())
    write_files(out, {**report_files(result, file.name, with_flags), "result.json": text}, EXTRAS)
    show(text.rstrip() if json else summarise(result))
    tell(f"\nWrote {', '.join(_FILES)}, tables and figures in {out}")
