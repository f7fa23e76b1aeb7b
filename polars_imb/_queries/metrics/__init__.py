"""Metrics of predictions and of scores, with their intervals."""
