"""The Nimiq family. A slot is one transaction's validity window."""
