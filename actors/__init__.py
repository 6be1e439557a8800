"""One short file for each actor: a loop, with no business rule and no SQL."""
