"""Results drawn as figures and as one HTML page."""
