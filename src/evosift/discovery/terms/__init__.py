"""The default search as a whole: from a table to a sum of terms."""
