"""Files to tables and genotypes, and back."""
