"""
The algorithms, one to a file, on NumPy arrays.

Each takes a `Dataset` and a goal for each class, and answers with a `Plan` of row positions.
None of them sees a dtype, a column name or a frame.
"""
