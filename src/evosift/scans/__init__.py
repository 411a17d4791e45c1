"""Testing all pairs or triples, of conditions or of variants, through one driver."""
