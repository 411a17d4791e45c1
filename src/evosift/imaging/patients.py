"""Telling patients apart, also when anonymisation has blanked their identifiers."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from evosift.imaging.dicom import Header

_PLACEHOLDER = re.compile(
    r"(anonymi[sz]ed|anonymous|anonym|anon|unknown|none|null|n/?a|removed|patient|id|[\W_0])*"
)


def trusted_ids(headers: Mapping[str, Header]) -> dict[str, str]:
    """Each file's PatientID, unless it is a placeholder or one ID for many studies."""
    ids = {header.patient_id for header in headers.values()}
    studies = {header.study or PurePosixPath(file).parent for file, header in headers.items()}
    if len(ids) == 1 and len(studies) > 1:
        return {}
    real = {name for name in ids if not _PLACEHOLDER.fullmatch(name.casefold())}
    return {file: header.patient_id for file, header in headers.items() if header.patient_id in real}


def name_patients(
    headers: Mapping[str, Header], stated: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Each file's patient, from the label file, PatientID, the study or the folder; and notes."""
    patients = {**trusted_ids(headers), **stated}
    unnamed = {file: header.study for file, header in headers.items() if file not in patients}
    several_studies = len(set(unnamed.values())) > 1
    sources: Counter[str] = Counter()
    for file, study in unnamed.items():
        folder = str(PurePosixPath(file).parent)
        if study and (several_studies or folder == "."):
            # A hash, because the UID itself can identify the patient.
            patients[file] = f"study-{hashlib.sha256(study.encode()).hexdigest()[:10]}"
            sources["study"] += 1
        else:
            patients[file] = "unknown" if folder == "." else folder
            sources["folder"] += 1
    notes = [
        f"PatientID is empty or shared for {count} of the slices, so each {source} counts as a patient."
        " If a patient has several, give the label file a 'patient' column."
        for source, count in sources.items()
    ]
    return patients, notes
