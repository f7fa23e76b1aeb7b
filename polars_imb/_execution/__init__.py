"""Where rows are kept and where work runs: partitions, executors and the lazy source. Knows nothing of classes."""
