"""Paths of penalised fits: one solver for every family.

`path` walks down the penalties, with only the columns in play that might be needed. `fits` reduces a likelihood to a
series of quadratics, of which least squares is one. `quadratics` minimises each under the `penalty`.
"""
