"""CT slices to texture features."""
