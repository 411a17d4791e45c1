"""What genotypes show without an outcome: linkage, kinship and ancestry.

`layout` and `panel` hold calls as planes of bits, for the scans too. `markers` picks unlinked variants,
from which `kinship` and `ancestry` work, and `survey` puts their answers together.
"""
