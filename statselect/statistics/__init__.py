"""What can be asked of a fit and its search, as plain frames. The report only lays these out."""
