"""The HTTP interface: the app, authentication, errors, and a routes file for each feature."""
