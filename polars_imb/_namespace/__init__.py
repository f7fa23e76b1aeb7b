"""The methods behind `.imb`: signatures, docstrings and argument checks, a topic to a file."""
