"""
The algorithms, one to a file, on NumPy arrays.

Each takes `Dataset` and a goal (see `goals`) and answers with a `Plan` of row positions.
None of them sees a dtype, a column name or a frame.
"""
