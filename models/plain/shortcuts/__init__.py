"""A quicker way to the same result, for a module that we did not write.

The module is called as it is, but its `x` is a `Deferred` tensor. Operations that work row by row
or along edges are recorded, and then carried out for the rows that the scored nodes depend on.
Any other operation gets the true, whole tensor. Each call is recorded afresh, so nothing is assumed
about what the module does.
"""
