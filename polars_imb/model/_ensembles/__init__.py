"""Ensembles whose members see balanced rows."""
