"""
Ratios, weights, thresholds, decisions and metrics.

Polars reads the rows and, where it can, adds them up. What is left is checked and worked out in NumPy (see `tables`).
"""
