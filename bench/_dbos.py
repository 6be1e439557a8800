"""The baseline with durable execution: one DBOS workflow for each payout, around web3.py."""

import itertools
import json
import sys
import time

from dbos import DBOS
from eth_account import Account
from web3 import Web3

job = json.load(sys.stdin)
web3 = Web3(Web3.HTTPProvider(job["url"], cache_allowed_requests=True))
account = Account.from_key(job["key"])
nonces = itertools.count(web3.eth.get_transaction_count(account.address))
fees = {"maxFeePerGas": 2 * web3.eth.gas_price, "maxPriorityFeePerGas": web3.eth.max_priority_fee}
inputs = [{"name": "to", "type": "address"}, {"name": "amount", "type": "uint256"}]
token = web3.eth.contract(job["token"], abi=[{"type": "function", "name": "transfer", "inputs": inputs}])

DBOS(config={"name": "baseline", "system_database_url": job["database"], "log_level": "ERROR"})


@DBOS.step()
def sign(to: str) -> bytes:
    call = {"to": token.address, "gas": 80_000, "data": token.encode_abi("transfer", [to, job["units"]])}
    return bytes(account.sign_transaction(call | fees | {"chainId": job["chainId"], "nonce": next(nonces)})[0])


@DBOS.step()
def send(raw: bytes) -> bytes:
    return bytes(web3.eth.send_raw_transaction(raw))


@DBOS.step()
def confirm(tx_hash: bytes) -> int:
    return web3.eth.wait_for_transaction_receipt(tx_hash, poll_latency=0.5)["status"]


@DBOS.workflow()
def payout(to: str) -> int:
    return confirm(send(sign(to)))


DBOS.launch()
started = time.perf_counter()
for handle in [DBOS.start_workflow(payout, to) for to in job["recipients"]]:
    handle.get_result()
print(time.perf_counter() - started)
DBOS.destroy()
