"""New rows: their cells by dtype, and their provenance."""
