"""The evolutionary loop, its parts, and the searches built from them."""
