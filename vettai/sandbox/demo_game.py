"""The demo's game: three players, two triggers at once, and one prize."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import httpx

from vettai.errors import Refusal


def play_game(api: httpx.Client, winner: str) -> str:
    """Have `winner` win a USDC game that is closed twice at once, and return the prize."""

    def post(path: str, **body: object) -> Any:
        response = api.post(f"/v1/{path}", json=body or None)
        if not response.is_success:
            raise Refusal(f"POST /v1/{path} answered {response.status_code}: {response.text}")
        return response.json()

    room = f"demo-{secrets.token_hex(4)}"
    post("rooms", id=room, settlement="sealed", scoring="external", asset="USDC", seedPool="100", durationSeconds=600)
    scores = {winner.lower(): 540, f"{room}-ann": 380, f"{room}-bob": 120}
    for user, score in scores.items():
        game = post(f"rooms/{room}/join", user=user)["id"]
        post(f"games/{game}/scores", id=f"{room}-{score}", user=user, score=score)
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(post, [f"games/{game}/close"] * 2)
    # The default weights of three ranks are 40, 25 and 15.
    due = [{"user": user, "amount": amount} for user, amount in zip(scores, ("50", "31.25", "18.75"), strict=True)]
    if not first["prizes"] == second["prizes"] == due:
        raise Refusal(f"the prizes should be {due}, and the closes gave {first['prizes']} and {second['prizes']}")
    for prize in due:
        statement = api.get(f"/v1/users/{quote(prize['user'], safe='')}/statement", params={"limit": 10_000})
        paid = [entry["amount"] for entry in statement.json()["entries"] if entry["ref"].startswith(f"{game}/")]
        if paid != [prize["amount"]]:
            raise Refusal(f"{prize['user']} won {prize['amount']} USDC once, and was paid {paid}")
    return due[0]["amount"]
