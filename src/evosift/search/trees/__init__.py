"""Strongly typed genetic programming: rules as flat trees."""
