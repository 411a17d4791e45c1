"""The evolutionary loop, its operators, and trees."""
