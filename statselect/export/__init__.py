"""A fitted model as arithmetic that runs without Python.

    formula + coefficients -> one expression tree -> SQL | a spreadsheet formula | an equation

`tree` has a few primitives, which are all that a printer knows. Each built-in function is written once in terms of
them, in the modules that `functions` lists.
"""
