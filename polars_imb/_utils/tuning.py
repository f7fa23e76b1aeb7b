"""
Sizes at which the work changes its course. They decide speed and memory, and never a result.

Read them as `tuning.NAME` where they are used, so that tests can shrink them and reach every path on small data.
"""

# Reading and holding rows
PARTITION_CELLS = 2**23  # feature values in one partition of a DataFrame
SERIAL_CELLS = 2**14  # a DataFrame this small is not worth handing to other threads
SERIAL_GATHER_CELLS = 2**17  # and this many of its values are gathered on the caller's thread
PARQUET_BYTES = 24 * 10**6  # of one partition of a Parquet file, once read
PIECE_BYTES = 4 * 10**6  # a lazy query's batches are joined until they are this large
WIDE_ROW_BYTES = 400  # wider rows are read from Parquet a slice at a time
SLICE_BYTES = 32 * 10**6
BATCH_BYTES = 250_000  # of balanced batches that are gathered at once
MAPPED_ROWS = 2**17  # rows that a model is given at once
OPEN_SOURCES = 16  # lazy samplers that run at once, at each depth of a chain
FEW_CLASSES = 8  # up to here, a comparison for each class beats hashing or sorting the labels
GUESS_LABELS_ROWS = 2**14  # above this, a sample of the labels says which to count
COUNT_TABLES = 32  # partial tables of counts that are held before they are added up
HASHED_ROWS = 2**22  # codes held at once in the test for a column that differs in every row
ENCODE_CELLS = 2**18  # feature values turned into points at once,
ENCODE_ROWS = 2**13  # but of this many rows at least, as each column costs a few calls
COLUMN_GROUP_CELLS = 2**18  # values of several columns that are summed up, or made, in one step
POOLED_BYTES = 2**17  # from here on, an array that is made and dropped many times comes from Arrow's memory pool
NEW_PARTITION_ROWS = 56_000  # up to four batches of new rows are made together, within this many
SPARSE_NEW_ROWS = 2**13  # new rows of a sparse matrix that are made in one step
HELD_ROWS = 256  # a frame or group this small is encoded once, whichever rows are asked for
HELD_BUDGETS = 4  # editing holds all rows if they take at most this many memory budgets
CHECKED_BYTES = 50 * 10**6  # before more than this is gathered, the free memory is checked
GROUP_BYTES = 256 * 10**6  # features of small groups that are gathered in one pass
EAGER_SEARCH_BYTES = 512 * 10**6  # how much of a DataFrame is searched at once

# Searching
SORT_PAIRS = 1024  # up to this many pairs, all distances are simply sorted
DEDUPLICATE_ROWS = 64  # above this, identical points are searched once,
DUPLICATE_SHARE = 0.5  # if the squares of their numbers come to more than this share of the rows
SAMPLED_DUPLICATE_ROWS = 2**13  # above this, a sample says whether to look for them
DISTANCE_CELLS = 2**16  # differences held at once while measuring exactly
QUERY_ROWS = 2**17  # rows whose neighbours are asked for at once
MIN_INDEX_ROWS = 2**14  # however small the memory budget, an index takes this many rows
INDEX_ROWS_PER_QUERY = 8  # a streamed index has at least this many rows for each query
INDEX_BYTES = 150 * 10**6  # up to this size, and beyond it one row for each
REMOTE_QUERY_ROWS = 2048  # above this, a search among held rows is shared among a cluster's workers
SHARED_ARRAY_BYTES = 2**14  # a larger array travels to a cluster's workers once, in the narrowest exact dtype
DOUBTFUL_ROWS = 2**19  # rows that editing holds before it searches all blocks for them
PREFILTER_ROWS = 2048  # above this, editing first tries to clear rows without a full search
AXIS_LEVELS = 16  # a category of up to this many levels is searched as one-hot columns
TREE_BUILD_NANOSECONDS = 150_000  # the fixed cost of a k-d tree
ORDERED_QUERY_ROWS = 2048  # above this, queries go to a tree in an order that keeps its leaves in the cache
BACKGROUND_TREE_ROWS = 2**20  # above this, a tree is built on a thread that Ctrl-C can leave
TREE_HITS = 2**19  # hits asked of a tree at once
LOAD_KERNELS_NANOSECONDS = 4 * 10**8  # estimated work in other backends, after which Numba is imported
KERNEL_BUILD_NANOSECONDS = 200_000  # the fixed cost of a compiled tree
KERNEL_COLUMNS = 100  # wider data is left to matrix products
KERNEL_RIVAL_SHARE = 0.1  # with more rows in other classes, a compiled search is quicker than witnesses
MIN_BUILD_LEAVES = 64  # in a subtree that one task builds
MAX_BUILD_LEAVES = 2048
GEMM_BUILD_NANOSECONDS = 200_000  # the fixed cost of matrix products
SCORE_CELLS = 2**18  # scores in one matrix product: small enough to stay in the cache
SPARSE_SCORE_CELLS = 2**18  # distances between sparse rows that are held at once
DENSE_COLUMN_SHARE = 0.08  # a sparse column that more of the rows fill is multiplied as a dense one
FACTOR_CELLS = 2**17  # coordinates prepared at once for matrix products

# Algorithms
MANY_GROUPS = 16  # from here on, groups of scores are ranked together,
SMALL_GROUP_ROWS = 400  # if their mean size is at most this
GROUP_MATRIX_CELLS = 2**15  # scores that are ranked in one step
WALKED_NODES = 2**16  # rows times trees that NumPy walks at once
SCORED_ROWS = 2**14  # rows that one thread scores at once with the default model
EXPLAINED_CELLS = 2**22  # values of the rows that `with_reasons` makes up and scores at once
CURVE_ROWS = 2**14  # thresholds whose metrics are worked out at once
BACKGROUND_FIT_ROWS = 1000  # from here on, a model is fitted on a thread that Ctrl-C can leave
