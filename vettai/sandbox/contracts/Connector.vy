# pragma version 0.4.3
# pragma evm-version cancun
"""
@title A bridge's connector, reduced to naming the chain that it leads to
"""

siblingChainSlug: public(immutable(uint32))


@deploy
def __init__(slug: uint32):
    siblingChainSlug = slug
