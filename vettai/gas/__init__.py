"""Gas top-ups: which addresses get them, when, and how much."""
