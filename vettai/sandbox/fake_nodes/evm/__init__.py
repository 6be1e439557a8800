"""An EVM chain and its node, in memory. It runs no bytecode: it knows coin transfers and plain ERC-20 tokens.

It shares no code with `vettai.chains.evm`, so that each checks the other. Addresses are kept in lower case.
"""
