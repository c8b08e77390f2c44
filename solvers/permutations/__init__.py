"""Mathematics on permutations, held as rows of integers from 0."""
