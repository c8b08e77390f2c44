"""The linear ordering problem: put things in the order that goes against the least weight."""
