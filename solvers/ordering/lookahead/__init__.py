"""A compiled tree for small problems with a wide gap, which tries sixteen branches at once before it takes two."""
