"""From one frame to several: splits, folds and balanced batches."""
