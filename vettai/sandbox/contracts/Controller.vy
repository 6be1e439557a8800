# pragma version 0.4.3
# pragma evm-version cancun
"""
@title The sending side of Socket's bridge. It pulls the tokens, as Derive's USDC controller does
@notice Anyone may set the limit, the liquidity and the rate. Nothing refills by itself. It is its own exchange rate.
"""

from ethereum.ercs import IERC20

interface Socket:
    def fee() -> uint256: view
    def outbound(connector: address, slug: uint32, gasLimit: uint256, payload: Bytes[64]): payable

interface Connector:
    def siblingChainSlug() -> uint32: view

event TokensWithdrawn:
    connector: address
    withdrawer: address
    receiver: address
    burnAmount: uint256

POOL: constant(uint256) = 1

token__: public(immutable(IERC20))
socket: immutable(Socket)
getCurrentBurnLimit: public(HashMap[address, uint256])
connectorPoolIds: public(HashMap[address, uint256])
poolLockedAmounts: public(HashMap[uint256, uint256])
rate: uint256


@deploy
def __init__(token: IERC20, socket_: Socket):
    token__ = token
    socket = socket_
    self.rate = 1


@external
def setLimits(connector: address, limit: uint256, liquidity: uint256):
    self.getCurrentBurnLimit[connector] = limit
    self.connectorPoolIds[connector] = POOL
    self.poolLockedAmounts[POOL] = liquidity


@external
def setRate(unitsPaidForOne: uint256):
    self.rate = unitsPaidForOne


@external
@view
def exchangeRate__() -> address:
    return self


@external
@view
def getUnlockAmount(burnAmount: uint256, totalLockedAmount: uint256) -> uint256:
    return burnAmount * self.rate


@external
@view
def getMinFees(connector: address, msgGasLimit: uint256) -> uint256:
    return staticcall socket.fee()


@external
@payable
def withdrawFromAppChain(receiver: address, burnAmount: uint256, msgGasLimit: uint256, connector: address):
    if burnAmount == 0:
        raw_revert(method_id("ZeroAmount()"))
    if self.connectorPoolIds[connector] == 0:
        raw_revert(method_id("ConnectorUnavailable()"))
    if burnAmount > self.getCurrentBurnLimit[connector]:
        raw_revert(method_id("AmountOutsideLimit()"))
    self.getCurrentBurnLimit[connector] -= burnAmount
    unlockAmount: uint256 = burnAmount * self.rate
    self.poolLockedAmounts[POOL] -= unlockAmount
    assert extcall token__.transferFrom(msg.sender, self, burnAmount, default_return_value=True)
    slug: uint32 = staticcall Connector(connector).siblingChainSlug()
    extcall socket.outbound(connector, slug, msgGasLimit, abi_encode(receiver, unlockAmount), value=msg.value)
    log TokensWithdrawn(connector=connector, withdrawer=msg.sender, receiver=receiver, burnAmount=burnAmount)
