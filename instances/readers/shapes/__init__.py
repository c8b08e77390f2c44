"""From a table of cells to an instance: one file for each way in which people lay out votes."""
