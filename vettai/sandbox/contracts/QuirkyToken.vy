# pragma version 0.4.3
# pragma evm-version cancun
"""
@title An ERC-20 with a switch for each way in which real tokens misbehave
@notice Every switch starts off, and anyone may flip it.
"""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

event Approval:
    owner: indexed(address)
    spender: indexed(address)
    amount: uint256

name: public(String[32])
symbol: public(String[32])
decimals: public(immutable(uint8))
totalSupply: public(uint256)
balanceOf: public(HashMap[address, uint256])
allowance: public(HashMap[address, HashMap[address, uint256]])
deployer: immutable(address)

paused: public(bool)
blocked: public(HashMap[address, bool])
returnsFalse: bool
returnsNothing: bool
takesFee: bool
strictApproval: bool


@deploy
def __init__(symbol_: String[32], decimals_: uint8):
    self.name = symbol_
    self.symbol = symbol_
    decimals = decimals_
    deployer = msg.sender


@external
def setPaused(on: bool):
    self.paused = on


@external
def setBlocked(holder: address, on: bool):
    """
    @notice A blocked address can neither send nor receive.
    """
    self.blocked[holder] = on


@external
def setReturnsFalse(on: bool):
    """
    @notice A refused transfer returns false instead of reverting.
    """
    self.returnsFalse = on


@external
def setReturnsNothing(on: bool):
    """
    @notice A successful transfer or approval returns no data, like USDT.
    """
    self.returnsNothing = on


@external
def setTakesFee(on: bool):
    """
    @notice 1% of each amount, rounded down, goes to the deployer with a log of its own.
    """
    self.takesFee = on


@external
def setStrictApproval(on: bool):
    """
    @notice An allowance must be zeroed before it is changed, like USDT's.
    """
    self.strictApproval = on


@external
def mint(receiver: address, amount: uint256):
    assert msg.sender == deployer, "only the deployer mints"
    self.totalSupply += amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=empty(address), receiver=receiver, amount=amount)


@external
@raw_return
def transfer(receiver: address, amount: uint256) -> Bytes[32]:
    objection: String[32] = self._objection(msg.sender, receiver, amount)
    if len(objection) > 0:
        return self._refuse(objection)
    self._pay(msg.sender, receiver, amount)
    return self._success()


@external
@raw_return
def transferFrom(sender: address, receiver: address, amount: uint256) -> Bytes[32]:
    objection: String[32] = self._objection(sender, receiver, amount)
    if len(objection) > 0:
        return self._refuse(objection)
    if self.allowance[sender][msg.sender] < amount:
        return self._refuse("insufficient allowance")
    self.allowance[sender][msg.sender] -= amount
    self._pay(sender, receiver, amount)
    return self._success()


@external
@raw_return
def approve(spender: address, amount: uint256) -> Bytes[32]:
    if self.strictApproval:
        assert amount == 0 or self.allowance[msg.sender][spender] == 0, "zero the allowance first"
    self.allowance[msg.sender][spender] = amount
    log Approval(owner=msg.sender, spender=spender, amount=amount)
    return self._success()


@internal
@view
def _objection(sender: address, receiver: address, amount: uint256) -> String[32]:
    if self.paused:
        return "paused"
    if self.blocked[sender] or self.blocked[receiver]:
        return "blocked"
    if self.balanceOf[sender] < amount:
        return "insufficient balance"
    return ""


@internal
@view
def _refuse(objection: String[32]) -> Bytes[32]:
    assert self.returnsFalse, objection
    return abi_encode(False)


@internal
@view
def _success() -> Bytes[32]:
    if self.returnsNothing:
        return b""
    return abi_encode(True)


@internal
def _pay(sender: address, receiver: address, amount: uint256):
    fee: uint256 = amount // 100 if self.takesFee else 0
    if fee > 0:
        self._move(sender, deployer, fee)
    self._move(sender, receiver, amount - fee)


@internal
def _move(sender: address, receiver: address, amount: uint256):
    self.balanceOf[sender] -= amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=sender, receiver=receiver, amount=amount)
