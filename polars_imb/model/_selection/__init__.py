"""Comparing methods, and the model that is made from the comparison."""
