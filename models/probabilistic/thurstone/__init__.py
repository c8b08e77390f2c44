"""Thurstone's model: each judge ranks by noisy values."""
