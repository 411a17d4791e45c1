"""Files to columns of cells: one module a format, and what they share."""
