"""Ali-Cook-Kress. The model as a textbook states it is in ``textbook.py``."""
