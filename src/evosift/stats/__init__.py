"""Model fitting, tests, intervals and metrics."""
