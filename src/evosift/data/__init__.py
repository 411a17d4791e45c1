"""The checked input of a fit: its columns as numbers, bins and codes, and checks on them."""
