"""
Ratios, weights, thresholds, decisions and metrics, as native Polars expressions.

Python runs inside a query only to raise an error from a small aggregate (see `guards`).
"""
