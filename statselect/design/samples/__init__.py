"""Some of a design's rows: a training set, a held-out set, or all of them."""
