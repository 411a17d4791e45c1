"""The search for a model's terms."""
