"""The three papers' own parts: filters, networks, rotations and classifiers."""
