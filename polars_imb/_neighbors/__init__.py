"""
Exact nearest-neighbour search on NumPy arrays.

A backend only proposes pairs that might be near. `Distance.between` then decides in float64, and
position breaks ties, so the answer never depends on the backend, the blocks or the threads.
"""
