"""
Sizes that are part of a result or a stated limit. Changing one needs an entry in the changelog.

Read them as `constants.NAME` where they are used, so that tests can shrink them.
"""

# Limits
MAX_CLASSES = 10_000  # beyond this, a target in which most classes have one row is taken for an identifier
MAX_NEIGHBORS = 1000
MAX_CONFUSION_CELLS = 25 * 10**6

# Float sums and random draws go by blocks of these sizes, whatever chunks arrive, so that results repeat.
MOMENT_CELLS = 2**19
MIN_MOMENT_ROWS = 256
DRAW_CELLS = 2**19
MIN_DRAW_ROWS = 256
MAX_DRAW_ROWS = 2**16
CLUSTER_SUM_CELLS = 2**17
SHUFFLED_ROWS = 64
UNDER_SAMPLE_ROWS = 2**20
BATCH_ROWS = 2**14
BATCH_ROWS_PER_CLASS = 256

# Where an algorithm changes its method
MIN_LONE_VALUES = 20  # `split` takes whole numbers for amounts if this many occur only once,
LONE_VALUE_SHARE = 0.1  # and those are more than this share of the rows
ONE_HOT_LEVELS = 16  # the commonest levels of a category that a model inside a sampler is given
LARGE_ROWS = 20_000  # from here on `compare` tries cheap methods by default, and drops one that clearly loses
FOREST_ROWS = 200  # instance hardness fits a forest from here on, and nearest neighbours below
MINI_BATCH_ROWS = 10_000  # k-means uses mini-batches above this
CLUSTER_SAMPLE_ROWS = 1000  # rows on which a cluster's mean distance is measured
SVM_START_ROWS = 500  # rows of other classes in an SVM's first working set
MEDIAN_PAIRS = 2**20  # SMOGN's median distances are exact up to this many pairs in a range, and then from a sample
MIN_MEDIAN_ROWS = 32
CONDENSE_ROWS = 1024  # misclassified rows that condensing brings up to date at once
REPLICATES = 1000  # of the bootstrap behind an interval
BOOTSTRAP_UNITS = 1000  # more rows or clusters than this are dealt at random into this many, and resampled together
BOOTSTRAP_SCORES = 256  # scores of positive rows between which the replicates tell ranks apart
CHART_THRESHOLDS = 2000  # scores in each of the samples from which a threshold chart takes its points
SHARED_THRESHOLD_ROWS = 10  # in a label's threshold, the mean metric of all labels counts as this many of its own rows
SHARED_THRESHOLDS = 200  # at which that mean is known
NARROW_BINS = 2048  # of log-odds, in which a model's calibration and expected metrics are worked out
