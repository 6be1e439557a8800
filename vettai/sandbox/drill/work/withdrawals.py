"""Users are credited and withdraw it all, at home or across the bridge, by themselves or through a conversion."""

import random
import time
from collections import Counter

from eth_account import Account

from vettai.sandbox.demo_withdrawal import signed, signin_message
from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found, Owed, audit_acknowledged
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Transfer, Truth, evm_transfers
from vettai.sandbox.drill.work.base import Work
from vettai.sandbox.stage import APPCHAIN_ID, BASE_ID

_USERS = 2


class Withdrawals(Work):
    name = "withdrawals"

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        arena.stage.config["signin"] |= {"domain": "drill.invalid", "token_seconds": 86_400}
        dice = arena.plan.dice("users")
        self._users = [Account.from_key(dice.randbytes(32)) for _ in range(_USERS)]
        self._tokens: dict[str, str] = {}
        self._owed: dict[str, Owed] = {}
        self._credited = Counter[str]()

    def prepare(self, backend: Backend) -> None:
        for user in self._users:
            # A sign-in whose answer came too late has used up its nonce, so it starts again.
            while user.address not in self._tokens:
                offer = backend.get("/v1/auth/nonce")
                body = signed(user, signin_message(offer["domain"], user.address, offer["nonce"]))
                if answer := backend.attempt("/v1/auth/siwe", body, refusal=401):
                    self._tokens[user.address] = answer["token"]

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        user, units, chain_id = dice.choice(self._users), 10**6 + number, dice.choice([APPCHAIN_ID, BASE_ID])
        name, money = f"w{number}", {"asset": "USDC", "amount": self.amount("USDC", units)}
        backend.post("/v1/credits", {"id": name, "user": user.address} | money)
        self._credited[user.address.lower()] += units
        if dice.random() < 0.7:
            headers = {"authorization": f"Bearer {self._tokens[user.address]}", "idempotency-key": name}
            payout_id = backend.post("/v1/withdrawals", money | {"chainId": chain_id}, headers)["id"]
        else:
            backend.post("/v1/conversions", {"id": name, "user": user.address} | money)
            sent = backend.post(f"/v1/conversions/{name}/send", {"to": user.address, "chainId": chain_id})
            payout_id = sent["withdrawal"]["id"]
            if dice.random() < 0.5:
                time.sleep(dice.uniform(0, 0.1))
                self.cancelled.add(payout_id)
                backend.attempt(f"/v1/conversions/{name}/cancel")
        self._owed[payout_id] = Owed("USDC", user.address, units)
        self.acknowledged["withdrawals"] += 1

    def unfinished(self, sql: Sql) -> Found:
        query = """
            SELECT id, anomaly FROM withdrawals JOIN payouts ON seq = payout
            WHERE status = 'paid' AND route IS NOT NULL AND (delivered IS DISTINCT FROM amount OR anomaly IS NOT NULL)
        """
        for name, anomaly in sql(query):
            yield ("needs_person", f"{name}: {anomaly}") if anomaly else ("unfinished", f"{name} is not delivered")

    def without_fees(self, sql: Sql, outflows: list[Transfer]) -> list[Transfer]:
        """Each bridged withdrawal pays one relay fee."""
        bridged = {
            row["tx_hash"] for row in sql("SELECT tx_hash FROM payouts WHERE route IS NOT NULL AND status = 'paid'")
        }
        controller = self.arena.stage.bridge.controller.lower()
        fees = {t.tx_hash: t for t in outflows if (t.token, t.recipient) == (None, controller) and t.tx_hash in bridged}
        return [each for each in outflows if each is not fees.get(each.tx_hash)]

    def audit(self, sql: Sql, truth: Truth) -> Found:
        yield from audit_acknowledged(sql, self._owed)
        yield from self._audit_deliveries(sql, truth)
        query = """
            SELECT coalesce((SELECT total FROM balances WHERE account = 'user:' || $1 AND asset = 'USDC'), 0),
                (SELECT coalesce(sum(amount), 0) FROM payouts WHERE user_id = $1 AND asset = 'USDC' AND status = 'paid')
        """
        for user, credited in self._credited.items():
            [(left, withdrawn)] = sql(query, user)
            if left + withdrawn != credited:
                yield "books", f"{user} was credited {credited}, has withdrawn {withdrawn}, and has {left}"

    def _audit_deliveries(self, sql: Sql, truth: Truth) -> Found:
        vault = self.arena.stage.bridge.vault.lower()
        transfers = (each for each in evm_transfers("base", truth.evm["base"]) if each.sender == vault)
        arrived = Counter((each.recipient, each.amount, each.tx_hash) for each in transfers)
        query = """
            SELECT lower(recipient), delivered::bigint, arrival_hash FROM withdrawals JOIN payouts ON seq = payout
            WHERE route IS NOT NULL AND delivered IS NOT NULL
        """
        delivered = Counter(map(tuple, sql(query)))
        for recipient, units, tx_hash in (delivered - arrived).elements():
            yield "paid_without_transfer", f"{tx_hash} did not deliver {units} to {recipient}"
        for recipient, units, tx_hash in (arrived - delivered).elements():
            yield "transfer_without_paid", f"{tx_hash} delivered {units} to {recipient}, and no withdrawal says so"
