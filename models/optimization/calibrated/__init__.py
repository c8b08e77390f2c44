"""The calibrated model. The model as a textbook states it is in ``textbook.py``."""
