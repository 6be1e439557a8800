"""Money that arrives unannounced. The books must find all of it, and nothing that a reorg took back."""

import random

from vettai.sandbox.drill.audit import Found
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work


class Deposits(Work):
    name = "deposits"
    every_seconds = 2

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        node, config = self.arena.nodes["appchain"], self.arena.stage.config
        asset = config["assets"][dice.choice(["ETH", "USDC", "GOLD", "KEYETH"])]
        wallet = config["wallets"][asset["wallet"]]
        address, units = wallet.get("account", wallet["address"]), dice.randrange(1, 10**6)
        with node.lock:
            if "token" in asset:
                node.chain.send(asset["token"], "mint(address,uint256)", address, units)
            else:
                node.chain.fund(address, units)
        self.acknowledged["deposits"] += 1

    def audit(self, sql: Sql, truth: Truth) -> Found:
        """That the books equal the chain is checked for all work together."""
        query = "SELECT ref, tx_hash, block FROM receipts WHERE tx_hash LIKE '0x%' AND wallet IN ('hot', 'key')"
        for ref, tx_hash, block in sql(query):
            receipt = truth.evm["appchain"].rpc("eth_getTransactionReceipt", tx_hash)
            if not receipt or int(receipt["blockNumber"], 16) != block:
                yield "books", f"the receipt {ref} is not in block {block}"
