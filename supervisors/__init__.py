"""How to supervise, and which actors a config and a role call for."""
