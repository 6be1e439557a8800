# pragma version 0.4.3
# pragma evm-version cancun
"""
@title The receiving side of Socket's bridge. It pays what its limit allows, and owes the rest
@notice Anyone may set the limit.
"""

from ethereum.ercs import IERC20

event TokensPending:
    connector: address
    receiver: address
    pendingAmount: uint256
    totalPendingAmount: uint256

event TokensUnlocked:
    connector: address
    receiver: address
    unlockedAmount: uint256

event PendingTokensTransferred:
    connector: address
    receiver: address
    unlockedAmount: uint256
    pendingAmount: uint256

token__: public(immutable(IERC20))
socket: immutable(address)
pendingUnlocks: public(HashMap[address, HashMap[address, uint256]])
limit: uint256
limitAt: uint256
ratePerSecond: uint256


@deploy
def __init__(token: IERC20, socket_: address, limit_: uint256):
    token__ = token
    socket = socket_
    self.limit = limit_


@external
def setLimit(limit_: uint256, ratePerSecond_: uint256):
    self.limit = limit_
    self.limitAt = block.timestamp
    self.ratePerSecond = ratePerSecond_


@external
@view
def getCurrentUnlockLimit(connector: address) -> uint256:
    return self._limit()


@external
def receiveInbound(connector: address, receiver: address, amount: uint256):
    assert msg.sender == socket, "only the socket delivers"
    paid: uint256 = self._consume(amount)
    if paid < amount:
        total: uint256 = self.pendingUnlocks[connector][receiver] + amount - paid
        self.pendingUnlocks[connector][receiver] = total
        log TokensPending(connector=connector, receiver=receiver, pendingAmount=amount - paid, totalPendingAmount=total)
    assert extcall token__.transfer(receiver, paid)
    log TokensUnlocked(connector=connector, receiver=receiver, unlockedAmount=paid)


@external
def unlockPendingFor(receiver: address, connector: address):
    paid: uint256 = self._consume(self.pendingUnlocks[connector][receiver])
    left: uint256 = self.pendingUnlocks[connector][receiver] - paid
    self.pendingUnlocks[connector][receiver] = left
    assert extcall token__.transfer(receiver, paid)
    log PendingTokensTransferred(connector=connector, receiver=receiver, unlockedAmount=paid, pendingAmount=left)


@internal
@view
def _limit() -> uint256:
    return self.limit + (block.timestamp - self.limitAt) * self.ratePerSecond


@internal
def _consume(wanted: uint256) -> uint256:
    available: uint256 = self._limit()
    paid: uint256 = min(wanted, available)
    self.limit = available - paid
    self.limitAt = block.timestamp
    return paid
