"""Small values for tests of the pure rules."""

from datetime import UTC, datetime

from eth_abi import encode
from eth_utils import keccak, to_checksum_address

from vettai.chains.evm.answers import MinedLog, Receipt
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.settings import AssetSettings, Wallet, WalletSettings
from vettai.payouts.model import Payout

KEY, ACCOUNT, TOKEN, ANN, BOB, CONTROLLER, CONNECTOR, VAULT, SOCKET = (
    to_checksum_address(keccak(bytes([number]))[:20]) for number in range(9)
)
HASH = "0x" + "ab" * 32


def wallet(account=None):
    network = EvmNetwork(kind="evm", chain_id=957, rpc=["http://127.0.0.1:1"])
    settings = WalletSettings(network="chain", address=KEY, account=account, key_env="KEY")
    return Wallet("hot", settings, network, "ETH", {"USDC": AssetSettings(wallet="hot", token=TOKEN, decimals=6)})


def payout(name="p", status="queued", **fields):
    blank = dict.fromkeys(Payout._fields) | {"seq": 1, "version": 0, "fee": 0, "rejections": 0, "dead_slots": 0}
    owed = {"wallet": "hot", "family": "evm", "asset": "USDC", "decimals": 6, "recipient": ANN, "amount": 5_000_000}
    state = {"kind": "payout", "debit": "house", "overrides": [], "needs_review": False, "cancelling": False}
    known = {"id": name, "status": status, "created_at": datetime(2027, 1, 1, tzinfo=UTC)}
    return Payout(**blank | owed | state | known | fields)


def log(address, signature, types=(), values=(), indexed=()):
    topics = [keccak(text=signature), *(encode(["address"], [each]) for each in indexed)]
    return {"address": address, "topics": ["0x" + t.hex() for t in topics], "data": "0x" + encode(types, values).hex()}


def event(address, name, types, values):
    return log(address, f"{name}({','.join(types)})", types, values)


def transfer_log(sender, recipient, amount, token=TOKEN):
    return log(token, "Transfer(address,address,uint256)", ["uint256"], [amount], [sender, recipient])


def receipt(*logs, **fields):
    place = {"transactionHash": HASH, "blockNumber": "0x7", "blockHash": HASH}
    cost = {"status": "0x1", "gasUsed": hex(50_000), "effectiveGasPrice": hex(10)}
    return Receipt.model_validate(place | cost | {"logs": list(logs)} | fields)


def mined(entry, index, tx_hash=HASH):
    place = {"blockNumber": "0x7", "blockHash": HASH, "transactionHash": tx_hash, "logIndex": hex(index)}
    return MinedLog.model_validate(entry | place)
