"""From a formula and a frame to a fit, and the search that led to it."""
