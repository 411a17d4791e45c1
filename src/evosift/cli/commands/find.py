"""`evosift find`."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from evosift.cli.genotype_options import (
    DEFAULT_GENOTYPE_READING,
    Checkpoint,
    GenotypeReading,
    Scheduler,
    TableOrGenotypes,
)
from evosift.cli.options import (
    DEFAULT_READING,
    POSITIVE,
    Adjust,
    Group,
    Ignore,
    Jobs,
    Json,
    Only,
    Reading,
    Seed,
    Use,
)
from evosift.cli.outcome_options import DEFAULT_KIND, OutcomeKind
from evosift.cli.outputs import DEFAULT_FOLDER
from evosift.cli.terminal import progress_bar
from evosift.errors import InputError
from evosift.files import check_writable


def find(
    file: TableOrGenotypes,
    /,
    *,
    target: str | None = None,
    group: Group = None,
    ignore: Ignore = (),
    adjust: Adjust = (),
    treatment: str | None = None,
    control: str | None = None,
    use: Use = (),
    only: Only = (),
    weight: str | None = None,
    counts: str | None = None,
    kind: OutcomeKind = DEFAULT_KIND,
    points: bool = False,
    max_conditions: Annotated[int, Parameter(validator=validators.Number(gt=0, lte=200))] = 10,
    effort: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=10_000))] = 1.0,
    max_time: Annotated[float | None, POSITIVE] = None,
    out: Path = DEFAULT_FOLDER,
    seed: Seed = 0,
    jobs: Jobs = -1,
    json: Json = False,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    genotypes: GenotypeReading = DEFAULT_GENOTYPE_READING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Find the few columns that predict an outcome, and the rule that links them.

    Parameters
    ----------
    target
        The column that holds the outcome. For PLINK files, the default is the fam file's phenotype.
    treatment
        The column with a trial's arms: give its effect, and find in whom that differs.
    control
        The arm that the others are compared with. By default, one named like a control, or else the first.
    weight
        The column that holds sampling weights.
    counts
        The column that says how many people each row stands for.
    points
        Give a bedside score: yes/no lines with whole points from -5 to 5, and the risk for each sum.
    max_conditions
        The most conditions that the model may have.
    effort
        How hard to search; 2 is about twice as long.
    max_time
        Seconds for all the searches together. The result is the best so far, marked as partial.
    out
        The folder for report.html, result.json, model.json, and the tables and figures.
    """
    from evosift.cli.finding_output import FILES, check_folder, deliver
    from evosift.io.genotype_files import is_genotype_file
    from evosift.parallel import cluster
    from evosift.study.find import find as study

    inputs = genotypes.inputs(file)
    check_folder(out, inputs)
    if checkpoint is not None:
        check_writable(checkpoint, inputs)
        if checkpoint.resolve() in [path.resolve() for path in (out, *(out / name for name in FILES))]:
            raise InputError(f"--checkpoint needs a file of its own, and the results go to {checkpoint}")
    with cluster(scheduler):
        if is_genotype_file(file):
            if use or only or counts:
                raise InputError(f"--use, --only and --counts are for tables, not {file}")
            data, notations = (
                _read_genotypes(file, target, group, ignore, adjust, weight, treatment, genotypes),
                None,
            )
        else:
            genotypes.refuse_for_table(file)
            if checkpoint is not None:
                raise InputError(f"--checkpoint is for the long scans of PLINK and VCF files, not {file}")
            lists = {
                "covariates": adjust,
                "use": use,
                "only": only,
                "treatment": (treatment,) if treatment else (),
            }
            vectors = {"sample_weight": weight, "counts": counts}
            data, notations = _read_table(file, target, group, ignore, lists, vectors, reading)
        with progress_bar("Searching") as progress:
            result = study(
                **data,
                **kind.arguments(),
                control=control,
                points=points,
                max_conditions=max_conditions,
                effort=effort,
                max_time=max_time,
                checkpoint=checkpoint,
                n_jobs=jobs,
                random_state=seed,
                progress=progress,
            )
    result.estimator.fit_ = result.fit.with_notations(notations or {})
    settings = {**result.settings, "group": group, "ignore": list(ignore), "weight": weight}
    settings |= {name: value for name, value in (("use", use), ("only", only), ("counts", counts)) if value}
    settings |= kind.settings()
    for given, default in ((reading, DEFAULT_READING), (genotypes, DEFAULT_GENOTYPE_READING)):
        settings |= {name: value for name, value in vars(given).items() if value != getattr(default, name)}
    deliver(replace(result, settings=settings), out, json, source=file.name)


def _read_table(
    file: Path,
    target: str | None,
    group: str | None,
    ignore: tuple[str, ...],
    lists: dict[str, tuple[str, ...]],
    vectors: dict[str, str | None],
    reading: Reading,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of the study, and how each column was written. Some take names, and others a column."""
    from evosift.io.reading import read_with_notations, split_table

    if target is None:
        raise InputError("a table needs --target, to name the outcome's column")
    frame, notations = read_with_notations(file, reading.settings(), target, group, ignore)
    X, y, groups = split_table(frame, target, group, ignore)
    named = {key: _named(names, frame) for key, names in lists.items()}
    taken = {key: _named((name,), frame)[0] for key, name in vectors.items() if name is not None}
    treatment = named.pop("treatment")
    roles = [
        *dict.fromkeys(named["covariates"] + treatment),
        *dict.fromkeys(named["use"] + named["only"]),
        *taken.values(),
    ]
    for name in roles:
        if name not in X.columns or roles.count(name) > 1:
            raise InputError(f"column {name!r} is given two roles; name it in only one option")
    columns = {key: X[name] for key, name in taken.items()}
    return {
        "X": X.drop(columns=list(taken.values())),
        "y": y,
        "groups": groups,
        "treatment": next(iter(treatment), None),
        **named,
        **columns,
    }, notations


def _read_genotypes(
    file: Path,
    target: str | None,
    group: str | None,
    ignore: tuple[str, ...],
    adjust: tuple[str, ...],
    weight: str | None,
    treatment: str | None,
    reading: GenotypeReading,
) -> dict[str, Any]:
    packed = reading.read(file, target, adjust, ignore, group)
    people = packed.people
    groups, weights = (
        None if name is None else people[_named((name,), people)[0]] for name in (group, weight)
    )
    if weights is not None:
        packed = replace(
            packed, covariate_names=[name for name in packed.covariate_names if name != weights.name]
        )
    arms = None if treatment is None else _named((treatment,), people)[0]
    return {"X": packed, "y": packed.outcome, "groups": groups, "sample_weight": weights, "treatment": arms}


def _named(wanted: tuple[str, ...], frame: Any) -> list[Hashable]:
    """The frame's own spelling of each name."""
    from evosift.io.names import find_columns, separated

    present = list(frame.columns)
    return list(dict.fromkeys(frame.columns[find_columns(separated(wanted, present), present)]))
