"""Compiled inner loops. Matrices here hold one feature, or one term, in each row.

Densities     `exact` and `pairs` sum over every sample row, and `binned` over a grid.
The lasso     `path` cross-validates, `newton` solves at one penalty, and `linear` is its algebra.
BoostedFANS   `rounds` passes over the rows, `steps` scores a term, and `tables` sums up.
Their tools   `jit` compiles, `simd` and `wide` define vectors, and `elementary` has exp and log.

The compiler may reorder sums and fuse them with products. So even an edit that keeps the
mathematics can change the last digits of results: compare them before and after.

Write no comprehensions in compiled code. They switch on a numba pass that can drop writes to an
array held in a tuple.
"""
