"""What a rule and a model mean, and how they are printed, saved and exported."""
