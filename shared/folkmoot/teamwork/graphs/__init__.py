"""Graphs that people draw: their declaration, their expressions, and how they run."""
