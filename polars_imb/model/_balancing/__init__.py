"""Samplers and class weights as scikit-learn objects."""
