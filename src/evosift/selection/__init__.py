"""Wrapper selection and weighting, with their scorers."""
