"""Under-samplers. Each is given the number of rows to keep in each class."""
