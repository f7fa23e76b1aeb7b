"""What a model is given: from any table to one frame of the fitted types, and on to what an estimator takes."""
