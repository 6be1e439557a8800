# pragma version 0.4.3
# pragma evm-version cancun
"""
@title Socket's message layer, with its events and reads, and without its proofs
@notice One is deployed on each chain. Anyone may relay, and anyone may set the fee and the delay.
"""

interface Vault:
    def receiveInbound(connector: address, receiver: address, amount: uint256): nonpayable

struct Fees:
    transmissionFees: uint128
    executionFee: uint128
    switchboardFees: uint128

struct Message:
    msgId: bytes32
    receiver: address
    amount: uint256

event MessageOutbound:
    localChainSlug: uint32
    localPlug: address
    dstChainSlug: uint32
    dstPlug: address
    msgId: bytes32
    minMsgGasLimit: uint256
    executionParams: bytes32
    transmissionParams: bytes32
    payload: Bytes[64]
    fees: Fees

event ExecutionSuccess:
    msgId: bytes32

fee: public(uint256)
relayDelay: public(uint256)  # Seconds for which the sandbox's relayer sits on a message.
messageExecuted: public(HashMap[bytes32, bool])
count: uint256


@deploy
def __init__(fee_: uint256):
    self.fee = fee_


@external
def setFee(fee_: uint256):
    self.fee = fee_


@external
def setRelayDelay(seconds: uint256):
    self.relayDelay = seconds


@external
@payable
def outbound(connector: address, slug: uint32, gasLimit: uint256, payload: Bytes[64]):
    if msg.value < self.fee:
        raw_revert(method_id("InsufficientFees()"))
    self.count += 1
    log MessageOutbound(
        localChainSlug=convert(chain.id, uint32),
        localPlug=connector,
        dstChainSlug=slug,
        dstPlug=connector,
        msgId=convert(chain.id << 224 | convert(connector, uint256) << 64 | self.count, bytes32),
        minMsgGasLimit=gasLimit,
        executionParams=empty(bytes32),
        transmissionParams=empty(bytes32),
        payload=payload,
        fees=Fees(transmissionFees=0, executionFee=convert(msg.value, uint128), switchboardFees=0),
    )


@external
def execute(vault: address, connector: address, messages: DynArray[Message, 64]):
    for message: Message in messages:
        assert not self.messageExecuted[message.msgId], "already executed"
        self.messageExecuted[message.msgId] = True
        extcall Vault(vault).receiveInbound(connector, message.receiver, message.amount)
        log ExecutionSuccess(msgId=message.msgId)
