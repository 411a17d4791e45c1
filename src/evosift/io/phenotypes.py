"""Outcomes and covariates for genotyped people: the fam file's column, or a file joined by ID."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pandas.api import types

from evosift.errors import InputError
from evosift.io.genotypes import Genotypes
from evosift.io.names import name_key, refuse_repeated
from evosift.io.reading import read_table
from evosift.wording import joined

FAM_COLUMN = "phenotype"
MISSING_CODE = -9
MISSING_WORDS = ["NONE", "-9", MISSING_CODE]
ID_COLUMNS = {
    prefix + spelling: name
    for name in ("FID", "IID")
    for prefix in ("", "#")
    for spelling in (name, name.lower())
}


def decode_fam_phenotype(genotypes: Genotypes, path: Path, is_target: bool) -> Genotypes:
    """Read 1 as control, 2 as case, and 0 and -9 as missing. Other numbers make it a measurement."""
    cells = genotypes.people[FAM_COLUMN]
    numbers = pd.to_numeric(cells, errors="coerce")
    numbers = numbers.where(numbers != MISSING_CODE)
    codes = set(numbers.dropna())
    if is_target and codes <= {0}:
        raise InputError(f"{path} holds no phenotypes; give a phenotype file with `pheno=`, and `target=`")
    if is_target and codes == {0, 1}:
        raise InputError(
            f"the phenotypes in {path} are 0 and 1, but PLINK's coding is 1 = control, 2 = case and 0 = "
            "missing; recode them (plink --1 --make-bed), or give them in a phenotype file with `pheno=`"
        )
    if codes <= {0, 1, 2}:
        status = pd.CategoricalDtype(["control", "case"], ordered=True)
        numbers = numbers.map({1: "control", 2: "case"}).astype(status)
    return replace(genotypes, people=genotypes.people.assign(**{FAM_COLUMN: numbers}))


def read_phenotypes(source: Path | pd.DataFrame, target: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Return a table with an `IID` column and PLINK's missing codes made gaps, and notes on what was done."""
    table, notes = (source, []) if isinstance(source, pd.DataFrame) else _read_file(source, target)
    is_plinks = any(str(name).upper() in ("#FID", "#IID", "FID") for name in table.columns)
    table = table.rename(columns=ID_COLUMNS).reset_index(drop=True)
    if "IID" not in table.columns:
        listed = ", ".join(map(repr, table.columns[:6]))
        raise InputError(f"the phenotype file needs a header with a column IID; its columns are {listed}")
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f"two columns of the phenotype file are named {repeated!r}")
    values = table.drop(columns=["FID", "IID"], errors="ignore")
    outcomes = [name for name in values.columns if name_key(name) == name_key(target)]
    values, decoded = decode_missing(values, outcomes, is_plinks)
    return pd.concat([table.filter(["FID", "IID"]), values], axis=1), notes + decoded


def decode_missing(
    table: pd.DataFrame, outcomes: Collection[str], is_plinks: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """Make gaps of PLINK's missing codes, with a note for each column that has any.

    Among 1 and 2 in an outcome, 0 is one too, if the file is in PLINK's layout or uses -9.
    """
    table, notes = table.copy(), []
    for name, cells in table.items():
        if types.is_numeric_dtype(cells):
            gaps = cells.isin([MISSING_CODE])
        else:
            gaps = cells.isin(MISSING_WORDS)
            rest = cells.astype(object).mask(gaps)
            numbers = pd.to_numeric(rest, errors="coerce")
            if gaps.any() and numbers.count() == rest.count():
                table[name] = numbers
        column = table[name].mask(gaps)
        if name in outcomes and (is_plinks or gaps.any()) and set(column.dropna()) == {0, 1, 2}:
            gaps |= column.isin([0])
        if gaps.any():
            codes = joined(
                sorted({f"{code:g}" if isinstance(code, float) else str(code) for code in cells[gaps]})
            )
            notes.append(f"In {name!r}, {codes} ({gaps.sum():,} people) is read as missing, as in PLINK.")
            table[name] = _without(table[name], gaps)
    return table, notes


def _without(cells: pd.Series, gaps: pd.Series) -> pd.Series:
    cells = cells.mask(gaps)
    return cells.cat.remove_unused_categories() if isinstance(cells.dtype, pd.CategoricalDtype) else cells


def _read_file(path: Path, target: str | None) -> tuple[pd.DataFrame, list[str]]:
    table = read_table(path, text=list(ID_COLUMNS))
    refuse_repeated(target, table.attrs.get("repeated_names", ()))
    return table, list(table.attrs["notes"])


def join_phenotypes(genotypes: Genotypes, table: pd.DataFrame) -> Genotypes:
    """Keep the people who are in both, in the genotypes' order, with the table's columns beside them."""
    ours, theirs = _keys(genotypes.samples, table)
    for keys, others, where in ((theirs, ours, "phenotype"), (ours, theirs, "genotype")):
        twice = keys[keys.duplicated() & keys.isin(others)]
        if len(twice):
            hint = "" if "FID" in table.columns else "; an FID column would tell families apart"
            raise InputError(f"the {where} file has two people with the ID {twice[0]!r}{hint}")
    found = ours.isin(theirs)
    if not found.any():
        example = f"{theirs[0]!r}" if len(theirs) else "nobody"
        raise InputError(
            f"no ID is in both files: the genotypes begin with {ours[0]!r}, the phenotypes {example}"
        )
    matched = theirs.isin(ours)
    kept = genotypes.take(found)
    columns = table.set_axis(theirs)[matched].loc[ours[found]].reset_index(drop=True)
    columns = columns.drop(columns=["FID", "IID"], errors="ignore")
    replaced = [name for name in kept.people.columns if name in map(name_key, columns.columns)]
    people = pd.concat([columns, kept.people.drop(columns=replaced)], axis=1)
    return replace(kept, people=people).noting(
        f"Joined {found.sum():,} people by ID; {(~found).sum():,} had genotypes only and "
        f"{(~matched).sum():,} had phenotypes only."
    )


def _keys(samples: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """Each side's IDs: the IID alone where that tells people apart and families do not contradict it."""
    ours, theirs = samples["IID"], _text(table["IID"])
    if "FID" in table.columns:
        families = _text(table["FID"])
        if (samples["FID"] != "0").any() and ((families != "0") & (families != theirs)).any():
            ours, theirs = samples["FID"] + " " + ours, families + " " + theirs
        elif (families + "_" + theirs).isin(ours).sum() > theirs.isin(ours).sum():
            # PLINK names a VCF sample FID_IID.
            theirs = families + "_" + theirs
    return pd.Index(ours), pd.Index(theirs)


def _text(cells: pd.Series) -> pd.Series:
    return cells.convert_dtypes().astype("string").fillna("").str.strip().astype(str)
