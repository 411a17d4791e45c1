"""One module for each kind of outcome. `base` is what a kind supplies, and `kinds` decides which it is."""
