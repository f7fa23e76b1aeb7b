"""Ways to propose near pairs."""
