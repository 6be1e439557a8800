"""Scores, commitments and the split of a pool."""

import hashlib
import secrets
from collections.abc import Sequence

from vettai.errors import Invalid
from vettai.games.terms import Terms
from vettai.money import split_evenly

SECRET_LENGTH = 6
PERFECT = 600


def draw_secret(code_set: Sequence[str]) -> list[str]:
    return secrets.SystemRandom().sample(code_set, SECRET_LENGTH)


def commitment(secret: Sequence[str], nonce: str) -> str:
    return hashlib.sha256("\x1e".join([*secret, nonce]).encode()).hexdigest()


def check_guess(code_set: Sequence[str], guess: Sequence[str]) -> None:
    # One code repeated six times would earn up to 420 for finding a sixth of the secret.
    if len(guess) != SECRET_LENGTH or len(set(guess).intersection(code_set)) != SECRET_LENGTH:
        raise Invalid("invalid_guess", f"a guess is {SECRET_LENGTH} distinct codes from the game's code set")


def linear_score(secret: Sequence[str], guess: Sequence[str]) -> int:
    return sum(100 - 20 * abs(place - secret.index(code)) for place, code in enumerate(guess) if code in secret)


def prizes(terms: Terms, pool: int, scores: Sequence[int]) -> list[int]:
    """Split a pool among the first ranks, given the board's scores from the top. Rank 1 gets the remainder."""
    if not scores:
        return []
    if terms.settlement == "live":
        return split_evenly(pool, scores.count(scores[0]))
    weights = terms.weights[: len(scores)]
    total = sum(weights)
    others = [pool * weight // total for weight in weights[1:]]
    return [pool - sum(others), *others]


def consolation(score: int, decimals: int) -> int:
    """One whole unit for each ten points."""
    return score // 10 * int(10**decimals)
