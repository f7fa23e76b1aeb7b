"""Over-samplers. Each is given the number of rows to add to each class."""
