"""Small simulated studies, and their files as other programs write them."""

import numpy as np
import pandas as pd


def draw(people, variants, seed=0, lowest=0.1):
    """Allele counts named rs0, rs1..., the first five at frequency one half."""
    rng = np.random.default_rng(seed)
    frequencies = rng.uniform(lowest, 0.5, variants)
    frequencies[:5] = 0.5
    counts = rng.binomial(2, frequencies, (people, variants)).astype(float)
    return pd.DataFrame(counts, columns=[f"rs{number}" for number in range(variants)])


def parity(counts, names, noise=0.2, seed=1):
    """1 where an odd number of these variants is heterozygous, so that none shows alone."""
    flipped = np.random.default_rng(seed).random(len(counts)) < noise
    return ((counts[names] == 1).sum(axis=1).to_numpy() + flipped) % 2


def with_gaps(counts, share, seed=2):
    """`share` is one number, or one for each person."""
    return counts.mask(np.random.default_rng(seed).random(counts.shape) < np.reshape(share, (-1, 1)))


def ids(count):
    return [f"p{number}" for number in range(count)]


def write_plink(path, counts, phenotypes=-9, fid="f", iid=None, allele_1="G", allele_2="A", **columns):
    """`columns` replace others of the fam and bim files: `sex`, `father`, `mother`, `chromosome`, `bp`."""
    people, variants = counts.shape
    fam = {"fid": fid, "iid": iid or ids(people), "father": 0, "mother": 0, "sex": 1, "phenotype": phenotypes}
    places = 1000 * np.arange(1, variants + 1)
    bim = {"chromosome": 7, "id": counts.columns, "cm": 0, "bp": places, "a1": allele_1, "a2": allele_2}
    fam, bim = ({name: columns.get(name, value) for name, value in file.items()} for file in (fam, bim))
    pd.DataFrame(fam).to_csv(path.with_suffix(".fam"), sep=" ", header=False, index=False)
    pd.DataFrame(bim).to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    bits = np.array([[1, 1], [0, 1], [0, 0], [1, 0]], bool)[counts.fillna(3).to_numpy(int).T]
    path.write_bytes(
        b"l\x1b\x01" + np.packbits(bits.reshape(variants, -1), axis=1, bitorder="little").tobytes()
    )
    return path


def write_records(path, samples, records):
    """Each record is (ID, REF, ALT, calls)."""
    lines = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=7>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]),
    ]
    for number, (name, reference, alternates, calls) in enumerate(records, start=1):
        lines.append(
            "\t".join(["7", str(1000 * number), name, reference, alternates, ".", ".", ".", "GT", *calls])
        )
    path.write_text("\n".join(lines) + "\n")
    return path


def write_vcf(path, counts):
    calls = np.array(["0/0", "0/1", "1/1", "./."])[counts.fillna(3).to_numpy(int)]
    records = [(name, "A", "G", column) for name, column in zip(counts.columns, calls.T, strict=True)]
    return write_records(path, ids(len(counts)), records)


def members(table, row=0):
    return set(table.filter(like="feature_").iloc[row])
