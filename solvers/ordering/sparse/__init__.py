"""Orders of more things than a table of all their pairs could hold."""
