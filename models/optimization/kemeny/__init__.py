"""Kemeny's rule. The model as a textbook states it is in ``textbook.py``."""
