"""What is done with a fitted model: scoring frames, and measuring their drift."""
