"""Local chains, a private database and play money, for development, tests, the demo and drills."""
