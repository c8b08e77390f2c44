"""Rankings that come from comparing every pair until the results agree."""
