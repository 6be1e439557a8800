# pragma version 0.4.3
# pragma evm-version cancun
"""
@title A contract that is paid in coin, for more gas than a plain transfer carries
"""

received: public(uint256)
reverts: bool


@external
def setReverts(on: bool):
    self.reverts = on


@external
@payable
def __default__():
    assert not self.reverts, "coin refused"
    self.received += msg.value
