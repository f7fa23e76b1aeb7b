"""
Polars plumbing: from a frame to `Data`, and from a `Plan` back to a frame. Knows no particular sampler.

In this package columns go by keys (see `Layout.key`), so a user's column name is never parsed.
"""
