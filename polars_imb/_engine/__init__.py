"""From a sampler's call to its rows: count the classes, fit the features, plan, filter, and make new rows."""
