"""The Nimiq rail. A slot is one transaction's validity window."""
