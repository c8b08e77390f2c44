"""From bytes or Python objects to a table of cells. Nothing here knows what the cells mean."""
