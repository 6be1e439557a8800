"""Rooms and their games: joining, playing, and the close that pays."""
