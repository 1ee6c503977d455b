"""R's formula language: parsing, expansion into terms, and evaluation without `eval`."""
