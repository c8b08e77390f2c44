"""The footrule consensus. The model as a textbook states it is in ``textbook.py``."""
