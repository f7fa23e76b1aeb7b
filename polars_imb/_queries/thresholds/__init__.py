"""From scores to decisions: the curve, the best threshold and its limits."""
