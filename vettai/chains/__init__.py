"""Everything that knows a chain: the rail and RPC protocols, and their EVM and Nimiq forms."""
