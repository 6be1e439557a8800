"""The EVM family. A slot is a nonce."""
