"""The constants of Albatross, and the defaults of a node's mempool."""

BLOCKS_PER_BATCH = 60
BATCHES_PER_EPOCH = 720
BLOCKS_PER_EPOCH = BLOCKS_PER_BATCH * BATCHES_PER_EPOCH
VALIDITY_WINDOW_BLOCKS = 7_200
BLOCK_BODY_BYTES_MAX = 100_000
MEMO_BYTES_MAX = 64
NIM_DECIMALS = 5
ACCOUNT_TYPES = ("basic", "vesting", "htlc", "staking")
"""In the order of their numbers."""
STAKING_CONTRACT = "NQ77 0000 0000 0000 0000 0000 0000 0000 0001"

POOL_BYTES_MAX = 12_000_000
POOLED_PER_SENDER_MAX = 1_000

# The test network's height is no multiple of 60, which exposes a client that assumes one.
GENESIS_HEIGHTS = {
    "MainAlbatross": 3_456_000,
    "TestAlbatross": 3_032_010,
    "DevAlbatross": 0,
    "UnitAlbatross": 0,
}
