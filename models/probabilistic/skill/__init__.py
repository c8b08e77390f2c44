"""Gaussian skills, updated game by game."""
