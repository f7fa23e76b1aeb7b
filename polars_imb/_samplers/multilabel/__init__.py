"""Samplers for several labels to a row (Charte, Rivera, del Jesus and Herrera, 2015)."""
