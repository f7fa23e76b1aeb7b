"""From columns to points: which columns count, how they are read as numbers, and how they are scaled."""
