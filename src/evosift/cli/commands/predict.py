from pathlib import Path

from evosift.cli.options import DEFAULT_READING, At, File, ModelFile, Out, Reading, Size, Threshold
from evosift.cli.terminal import tell


def predict(
    model: ModelFile,
    file: File,
    /,
    *,
    out: Out = None,
    size: Size = None,
    at: At = None,
    threshold: Threshold = None,
    pheno: Path | None = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Apply a saved model to new rows.

    Writes CSV: the file's own columns, then the prediction and each class's probability.

    Columns are matched by name, and only those that the model uses are needed. FILE may be PLINK or VCF.

    Parameters
    ----------
    pheno
        For PLINK or VCF: the file that holds the model's covariates, with people named in its IID column.
    """
    from contextlib import nullcontext

    from evosift.errors import InputError
    from evosift.files import check_writable
    from evosift.io.genotype_files import is_genotype_file, source_files
    from evosift.io.writing import write_table
    from evosift.rules.saving import load_fit, pick_model
    from evosift.study.predicting import predict_genotypes, predict_table

    has_genotypes = is_genotype_file(file)
    if pheno and not has_genotypes:
        raise InputError("--pheno goes with a PLINK or VCF file")
    if out:
        check_writable(out, [model, model / "model.json", *source_files(file), pheno or file])
    chosen = pick_model(load_fit(model), size).at(at).deciding_at(threshold)
    with (
        nullcontext(predict_genotypes(chosen, file, pheno))
        if has_genotypes
        else predict_table(chosen, file, reading.settings())
    ) as predicted:
        write_table(predicted.frames, out)
    for note in predicted.notes:
        tell(note)
