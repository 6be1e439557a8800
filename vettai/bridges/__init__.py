"""Bridges between EVM chains. To add one, write a folder with a `Bridge`, and list it in `registry.py`."""
