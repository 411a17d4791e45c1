"""Held-out validation, stability and paired comparisons."""
