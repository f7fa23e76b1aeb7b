"""Cleaning methods. Each is told which classes may lose rows."""
