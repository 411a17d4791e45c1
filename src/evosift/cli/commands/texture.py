"""`evosift texture`: from folders of CT slices to a table of features."""

import warnings
from dataclasses import asdict
from pathlib import Path

from evosift.cli.options import DEFAULT_READING, Jobs, Reading
from evosift.cli.outputs import check_files
from evosift.cli.terminal import progress_bar, tell
from evosift.errors import InputError


def texture(
    folder: Path,
    /,
    *,
    labels: Path | None = None,
    target: str | None = None,
    keep: tuple[str, ...] = (),
    out: Path | None = None,
    skipped: Path | None = None,
    preview: Path | None = None,
    masks: Path | None = None,
    bin_width: float = 25.0,
    window: tuple[float, float] = (-1000.0, 400.0),
    wiener: int = 3,
    jobs: Jobs = -1,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Measure the texture of the lungs in CT slices, as a table for `evosift find`.

    Parameters
    ----------
    folder
        DICOM files, at any depth and under any names.
    labels
        A table with a 'file' or 'patient' column; or LIDC annotation XML, one file or a folder.
    target
        The label's column, if the table has several that could be.
    keep
        Another column of the label table to carry over. Repeat it for more.
    out
        The CSV to write, with a row for each slice. By default it goes to standard output.
    skipped
        A CSV in which to list the skipped files and their reasons, in place of the terminal.
    preview
        A PNG to write: a contact sheet with the masks outlined.
    masks
        A folder of your own masks, laid out as the slices are, to replace the segmentation.
    bin_width
        Hounsfield units in one grey level.
    window
        The lowest and highest Hounsfield value of the grey levels.
    wiener
        Side of the Wiener filter's square, in pixels; 0 for no filter.
    """
    from evosift.imaging import texture_table
    from evosift.imaging.dicom import is_dicom
    from evosift.io.writing import write_table
    from evosift.wording import counted

    for path in check_files(
        {"--out": out, "--skipped": skipped, "--preview": preview}, [folder, labels, masks]
    ):
        if path.is_file() and is_dicom(path):
            raise InputError(f"cannot write {path}: it is a DICOM file")
    with progress_bar("Measuring slices") as progress, warnings.catch_warnings():
        # Remarks on header fields that are not used would bury the list of skipped files.
        warnings.filterwarnings("ignore", module="pydicom")
        result = texture_table(
            folder,
            labels,
            target=target,
            keep=keep,
            reading=asdict(reading),
            masks=masks,
            bin_width=bin_width,
            window=window,
            wiener=wiener,
            preview=preview,
            n_jobs=jobs,
            progress=progress,
        )
    if skipped:
        write_table(result.skipped, skipped)
    else:
        for file, reason in result.skipped.itertuples(index=False):
            tell(f"Skipped {file}: {reason}")
    for note in result.notes:
        tell(note)
    if result.table.empty:
        cause = f"most often: {result.skipped['reason'].mode()[0]}" if len(result.skipped) else "it is empty"
        raise InputError(f"no file in {folder} gave a row; {cause}")
    write_table(result.table, out)
    rows, patients = (
        counted(len(result.table), "slice"),
        counted(result.table["patient"].nunique(), "patient"),
    )
    tell(f"Measured {rows} of {patients}, and skipped {counted(len(result.skipped), 'file')}.")
    tell(f"Settings: {result.settings}.")
