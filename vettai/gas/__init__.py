"""Keeps addresses in gas: which ones, when each is topped up, and by how much."""
