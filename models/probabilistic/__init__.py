"""Models that give every ranking a probability. The models themselves are in ``rankopt.models``."""
