"""Decides which account an EVM deposit credits."""

from collections.abc import Sequence

from vettai.chains.model import Incoming
from vettai.chains.settings import Wallet
from vettai.config import Config
from vettai.db import Tx
from vettai.ledger.accounts import HOUSE, canonical_user, user_account
from vettai.ledger.receipts import FUNDING, Purpose

_MINTER = "0x" + "0" * 40
_KNOWN = """
    SELECT u FROM unnest($1::text[], $2::text[]) s (u, name)
    WHERE EXISTS (SELECT FROM wallet_users WHERE user_id = u)
        OR EXISTS (SELECT FROM account_balances WHERE account = name)
"""


async def classify_deposits(config: Config, tx: Tx, wallet: Wallet, payments: Sequence[Incoming]) -> list[Purpose]:
    """Credit a payment to its sender if they have signed in or held a balance, and otherwise to the house.

    Coin arrives with no sender, so it is always the house's.
    """
    house = {_MINTER, *config.deposits.funding_addresses, *config.own_addresses[wallet.network.identity]}
    senders = [canonical_user(each.sender) if each.sender and each.sender not in house else None for each in payments]
    users = [sender for sender in senders if sender]
    known = {row[0] for row in await tx.fetch(_KNOWN, users, list(map(user_account, users)))} if users else set()
    return [_purpose(sender, sender in known) for sender in senders]


def _purpose(sender: str | None, known: bool) -> Purpose:
    if sender is None:
        return FUNDING
    return Purpose("deposit", user_account(sender), sender) if known else Purpose("unknown_sender", HOUSE)
