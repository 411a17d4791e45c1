"""Scores for whole populations of column subsets."""
