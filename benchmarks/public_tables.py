"""The public tables, and their division into those that settings were chosen on and those reported on."""

import pandas as pd

from evosift import read_table

STUDIES = {
    "ames.csv.gz": ("regression", "Sale_Price", []),
    "default.csv": ("binary", "default", []),
    "birthwt.csv": ("binary", "low", ["bwt"]),
    "nmes.csv": ("regression", "visits", ["nvisits", "ovisits", "novisits", "emergency", "hospital"]),
}
FOLLOW_UP = {
    "pbc.csv": ["id", "time", "status"],
    "gbsg.csv": ["pid", "rfstime", "status"],
    "rotterdam.csv": ["pid", "rtime", "recur", "dtime", "death"],
}
TUNING = {
    *[
        "osmi_mental_health_2014",
        "monks1_train",
        "monks2",
        "monks3_train",
        "tic_tac_toe",
        "mushroom",
        "hepatitis",
    ],
    *["sick", "respiratory", "bupa", "madelon", "sonar", "birthwt", "soybean", "splice", "penguins"],
    *["hitters", "ames", "pbc", "rotterdam"],
}
"""Every second table of each kind, in the order in which they are loaded."""


def in_half(name, half):
    return (name in TUNING) == (half == "tuning")


def load_tables(data):
    """Yield (name, task, X, y, groups), without the columns known to leak or to name rows."""
    for row in pd.read_csv(data / "tables" / "INDEX.csv", keep_default_na=False).itertuples():
        frame = read_table(data / "tables" / row.file).dropna(subset=row.outcome_column)
        dropped = {row.outcome_column, *f"{row.leak_columns} {row.id_columns} {row.group_column}".split()}
        groups = frame[row.group_column].to_numpy() if row.group_column else None
        yield row.file.split(".")[0], row.task, frame.drop(columns=dropped), frame[row.outcome_column], groups
    for path in sorted((data / "uci").iterdir()):
        frame = read_table(path)
        y = frame.pop("class")
        yield path.name.split(".")[0], "binary", frame, y != 1 if y.nunique() > 2 else y, None
    for file, (task, target, leaks) in STUDIES.items():
        frame = read_table(data / "studies" / file)
        yield file.split(".")[0], task, frame.drop(columns=[target, *leaks]), frame[target], None


def columns_only(data):
    """Yield (name, X) for the tables of real measurements with one row a person."""
    for name, _, X, _, groups in load_tables(data):
        if groups is None and name != "madelon":
            yield name, X
    for file, dropped in FOLLOW_UP.items():
        yield file.split(".")[0], read_table(data / "studies" / file).drop(columns=dropped)
