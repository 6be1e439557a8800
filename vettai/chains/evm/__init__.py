"""The EVM rail. A slot is a nonce."""
