"""From a formula and a table to one fixed set of rows and the columns of every candidate term."""
