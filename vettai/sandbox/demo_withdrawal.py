"""A user's side of a withdrawal, as a wallet and a front end would do it."""

import secrets
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import httpx
from eth_account.messages import encode_defunct
from eth_account.signers.local import LocalAccount

from vettai.errors import Refusal
from vettai.sandbox.service import wait_until
from vettai.sandbox.stage import APPCHAIN_ID, BASE_ID, Stage


def signin_message(domain: str, address: str, nonce: str, chain_id: int = APPCHAIN_ID) -> str:
    return (
        f"{domain} wants you to sign in with your Ethereum account:\n{address}\n\nSign in to withdraw.\n\n"
        f"URI: http://{domain}\nVersion: 1\nChain ID: {chain_id}\nNonce: {nonce}\n"
        f"Issued At: {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    )


def signed(account: LocalAccount, message: str) -> dict[str, str]:
    """The body of a sign-in."""
    return {"message": message, "signature": account.sign_message(encode_defunct(text=message)).signature.to_0x_hex()}


def sign_in(api: httpx.Client, account: LocalAccount) -> dict[str, str]:
    """The headers that make a request this user's."""
    offer = _answer(api.get("/v1/auth/nonce"))
    body = signed(account, signin_message(offer["domain"], account.address, offer["nonce"]))
    return {"authorization": f"Bearer {_answer(api.post('/v1/auth/siwe', json=body))['token']}"}


def withdraw_prize(stage: Stage, api: httpx.Client, account: LocalAccount, amount: str) -> None:
    """Withdraw USDC across the bridge, and raise `Refusal` unless exactly that much arrives."""
    user, token = sign_in(api, account), stage.tokens["base"]["USDC"]
    before = stage.base.token_balance(token, account.address)
    body = {"asset": "USDC", "amount": amount, "chainId": BASE_ID}
    taken = _answer(api.post("/v1/withdrawals", json=body, headers=user | {"idempotency-key": secrets.token_hex(8)}))

    def delivered() -> bool:
        status = _answer(api.get(f"/v1/withdrawals/{taken['id']}", headers=user))["status"]
        if status == "failed":
            raise Refusal(f"the withdrawal {taken['id']} failed")
        return bool(status == "delivered")

    wait_until(delivered, "the withdrawal to be delivered")
    arrived, expected = stage.base.token_balance(token, account.address) - before, int(Decimal(amount).scaleb(6))
    if arrived != expected:
        raise Refusal.mismatch(f"USDC on chain {BASE_ID}", f"{expected} more base units", arrived)


def _answer(response: httpx.Response) -> Any:
    if not response.is_success:
        raise Refusal(f"{response.url.path} answered {response.status_code}: {response.text}")
    return response.json()
