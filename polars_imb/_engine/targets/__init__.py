"""Targets that are numbers or lists of labels, and the classes that are derived from them."""
