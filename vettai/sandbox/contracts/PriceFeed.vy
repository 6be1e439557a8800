# pragma version 0.4.3
# pragma evm-version cancun
"""
@title A Chainlink price feed whose answer anyone may set
"""

decimals: public(constant(uint8)) = 8
answer: int256
updatedAt: uint256


@external
def setAnswer(answer_: int256, updatedAt_: uint256):
    self.answer = answer_
    self.updatedAt = updatedAt_


@external
@view
def latestRoundData() -> (uint80, int256, uint256, uint256, uint80):
    return 1, self.answer, self.updatedAt, self.updatedAt, 1
