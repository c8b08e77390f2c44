"""Results as tables, files, pages and pictures."""
