"""The default model: boosted trees on columns that are encoded by the target, stored as plain arrays."""
