"""Weights for classes and for rows."""
