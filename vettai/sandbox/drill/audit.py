"""The auditor. It takes the service's word from its tables, and the truth from the chains.

It uses nothing of the money path, so that no mistake there can be repeated here.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Transfer, Truth, folded

Found = Iterator[tuple[str, str]]
"""Broken promises, each with a detail."""

_EXPIRIES_TO_FAIL = 3


class Owed(NamedTuple):
    asset: str
    recipient: str
    amount: int


def audit_payouts(sql: Sql, truth: Truth, outflows: Iterable[Transfer]) -> Found:
    """Pair each paid payout with a transfer of its own. Whatever is left over on either side is a violation."""
    moved = Counter((t.network, t.token, t.recipient, t.amount, t.tx_hash, t.block) for t in outflows)
    unpaid, paid = {}, {}
    query = """
        SELECT id, asset, coalesce(route ->> 'controller', recipient) AS recipient, amount, status, tx_hash, block
        FROM payouts
    """
    for row in sql(query):
        terms = (*truth.where(row["asset"]), folded(row["recipient"]), int(row["amount"]))
        claim = (*terms, row["tx_hash"], row["block"])
        if row["status"] != "paid":
            unpaid[terms] = f"{row['id']} is {row['status']}"
        elif moved[claim]:
            moved[claim] -= 1
            paid[terms] = row["id"]
        else:
            unpaid[terms] = f"{row['id']} is paid in block {row['block']}"
            yield "paid_without_transfer", f"{row['id']}: block {row['block']} has no such transfer in {row['tx_hash']}"
    for transfer in moved.elements():
        terms, where = transfer[:4], f"{transfer[4]} in block {transfer[5]}"
        if excuse := unpaid.pop(terms, None):
            paid[terms] = excuse.partition(" ")[0]
            yield "transfer_without_paid", f"{excuse}, but was paid by {where}"
        else:
            yield "paid_twice", f"{paid.get(terms, 'something that is not owed')} was paid by {where} too"


def audit_acknowledged(sql: Sql, acknowledged: Mapping[str, Owed]) -> Found:
    rows = sql("SELECT id, asset, recipient, amount FROM payouts")
    stored = {row["id"]: Owed(row["asset"], row["recipient"], int(row["amount"])) for row in rows}
    for payout_id, owed in acknowledged.items():
        if stored.get(payout_id) != owed:
            yield "lost", f"{payout_id} was acknowledged as {owed}, and is {stored.get(payout_id, 'gone')}"


def audit_failures(sql: Sql, awkward: Collection[str], cancelled: Collection[str]) -> Found:
    """No outage and no crash may count against a payout."""
    query = """
        SELECT id, status, reason FROM payouts
        WHERE (status = 'failed' AND recipient <> ALL($1) AND dead_slots < $3)
            OR (status = 'cancelled' AND id <> ALL($2))
    """
    for payout_id, status, reason in sql(query, list(awkward), list(cancelled), _EXPIRIES_TO_FAIL):
        yield "failed_without_cause", f"{payout_id} is {status}: {reason}"


def audit_written(sql: Sql, broadcast: Iterable[str]) -> Found:
    stored = {row[0] for row in sql("SELECT sha256(raw) FROM attempts")}
    for raw in broadcast:
        if hashlib.sha256(bytes.fromhex(raw.removeprefix("0x"))).digest() not in stored:
            yield "sent_unwritten", f"no attempt has the bytes that end in {raw[-16:]}"


def audit_journal(sql: Sql) -> Found:
    sums = """
        SELECT account, asset, total, posted FROM balances FULL JOIN (
            SELECT account COLLATE "C", asset COLLATE "C", sum(change) AS posted
            FROM journal, LATERAL (VALUES (debit, -amount), (credit, amount)) leg (account, change) GROUP BY 1, 2
        ) j USING (account, asset) WHERE coalesce(total, 0) <> coalesce(posted, 0)
    """
    for account, asset, total, posted in sql(sums):
        yield "books", f"{account} has {total} {asset}, and its postings add up to {posted}"
    odd = """
        SELECT account, asset, total FROM balances
        WHERE (account = 'unexplained' AND total <> 0) OR (account LIKE 'user:%' AND total < reserved)
    """
    for account, asset, total in sql(odd):
        yield "books", f"{account} has {total} {asset}"
    once = """
        SELECT p.id, status, coalesce(j.n, 0), coalesce(e.n, 0) FROM payouts p
        LEFT JOIN (
            SELECT ref, debit, asset, amount, count(*) AS n FROM journal
            WHERE kind = 'payout' OR kind LIKE '%_sent' GROUP BY 1, 2, 3, 4
        ) j ON (j.ref, j.debit, j.asset, j.amount) = (p.id, p.debit, p.asset, p.amount)
        LEFT JOIN (SELECT subject, count(*) AS n FROM events WHERE type = 'payout.paid' GROUP BY 1) e
            ON subject = 'payout:' || p.id
        WHERE (coalesce(j.n, 0), coalesce(e.n, 0)) <> ((status = 'paid')::int, (status = 'paid')::int)
    """
    for payout_id, status, entries, events in sql(once):
        yield "books", f"{payout_id} is {status}, with {entries} entries and {events} payout.paid events"


def audit_holdings(sql: Sql, truth: Truth) -> Found:
    """True only once the chains have stood still for long enough."""
    wallets = truth.config["wallets"]
    booked = {(f"wallet:{a['wallet']}", symbol): 0 for symbol, a in truth.config["assets"].items() if "wallet" in a}
    for account, asset, total in sql("SELECT account, asset, total FROM balances WHERE account LIKE 'wallet:%'"):
        booked[account, asset] = -int(total)
    for (account, asset), amount in booked.items():
        _, name, *key = account.split(":")
        address = wallets[name]["address"] if key else wallets[name].get("account", wallets[name]["address"])
        if (held := truth.balance(*truth.where(asset), address)) != amount:
            yield "books", f"{account} has {amount} {asset} in the books, and {held} on the chain"


def audit_reserves(sql: Sql) -> Found:
    """True at every moment, so the drill also asks while the faults are on."""
    query = """
        SELECT account, asset, reserved, owed FROM balances FULL JOIN (
            SELECT debit COLLATE "C" AS account, asset COLLATE "C", sum(amount) AS owed FROM (
                SELECT debit, asset, amount FROM payouts
                WHERE reserve = 'own' AND status IN ('held', 'queued', 'sending')
                UNION ALL
                SELECT 'user:' || user_id, asset, amount FROM conversions c WHERE ending IS NULL
                    AND NOT EXISTS (SELECT FROM payouts WHERE id = 'conversion~' || c.id AND status = 'paid')
            ) o GROUP BY 1, 2
        ) p USING (account, asset) WHERE coalesce(reserved, 0) <> coalesce(owed, 0)
    """
    for account, asset, reserved, owed in sql(query):
        yield "reserves", f"{account} has {reserved} {asset} reserved for {owed or 0} that is owed"


def audit_nonces(sql: Sql, truth: Truth) -> Found:
    query = "SELECT name, address, next_slot, (SELECT count(*) FROM slots WHERE wallet = name) FROM wallets"
    for name, address, next_slot, slots in sql(query):
        chain = truth.evm.get(truth.config["wallets"][name]["network"])
        used = int(chain.rpc("eth_getTransactionCount", address, "latest"), 16) if chain else slots
        if not used == slots == next_slot:
            yield "nonce_gap", f"{name} has {slots} slots, the next is {next_slot}, and the chain has {used}"


def audit_finished(sql: Sql) -> Found:
    query = """
        SELECT wallet, status, count(*), min(id), coalesce(min(reason), 'no reason given') FROM payouts
        WHERE status IN ('queued', 'sending') OR (status = 'held' AND budget IS NULL) GROUP BY 1, 2 ORDER BY 1, 2
    """
    for wallet, status, count, example, reason in sql(query):
        yield (
            "unfinished",
            f"{count} payouts of {wallet} are {status}, such as {example} ({reason})",
        )
    for wallet, count in sql("SELECT wallet, count(*) FROM slots WHERE live GROUP BY 1 ORDER BY 1"):
        yield "unfinished", f"{count} slots of {wallet} are live"
    for name, paused in sql("SELECT name, paused FROM wallets WHERE paused IS NOT NULL ORDER BY 1"):
        yield "needs_person", f"{name} is paused: {paused}"
    for payout_id, reason in sql("SELECT id, reason FROM payouts WHERE needs_review ORDER BY seq"):
        yield "needs_person", f"{payout_id} needs review: {reason}"
    for kind, subject, message in sql("SELECT kind, subject, message FROM alerts ORDER BY 1, 2"):
        yield "needs_person", f"the alert {kind} is open for {subject}: {message}"
