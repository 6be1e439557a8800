from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from vettai.games import rules
from vettai.games.terms import Terms

SECRET = ["0000", "0100", "0200", "0300", "0400", "0500"]

quick = settings(derandomize=True, deadline=None)
pools = st.integers(0, 2**256 - 1) | st.integers(0, 20)


def descending(items, **sizes):
    return st.lists(items, min_size=1, **sizes).map(lambda some: sorted(some, reverse=True))


def terms(settlement, **more):
    return Terms(settlement, "external", "DIAMOND", "0", 1, **more)


@quick
@given(pools, descending(st.integers(0, 600)), descending(st.integers(1, 10**9)))
def test_top_k_prizes_sum_to_the_pool_and_follow_rank(pool, scores, weights):
    prizes = rules.prizes(terms("sealed", weights=weights), pool, scores)
    in_use = weights[: len(scores)]
    assert (sum(prizes), len(prizes), prizes) == (pool, len(in_use), sorted(prizes, reverse=True))
    assert 0 <= prizes[0] - pool * in_use[0] // sum(in_use) < len(prizes)


@quick
@given(pools, descending(st.integers(0, 3)))
def test_a_live_pool_goes_to_the_top_score_alone_and_evenly(pool, scores):
    first, *others = prizes = rules.prizes(terms("live"), pool, scores)
    assert sum(prizes) == pool
    assert set(scores[: len(prizes)]) == {max(scores)} != set(scores[len(prizes) :][:1])
    assert all(other == pool // len(prizes) <= first for other in others)


def test_the_dust_goes_to_rank_one():
    assert rules.prizes(terms("live_split"), 1000, [9, 8]) == [616, 384]
    assert rules.prizes(terms("live"), 1000, [9, 9, 9, 8]) == [334, 333, 333]


def test_a_code_earns_less_the_further_it_is_from_its_place():
    assert [list(guess) for guess in permutations(SECRET) if rules.linear_score(SECRET, guess) >= 600] == [SECRET]
    assert rules.linear_score(SECRET, SECRET[::-1]) == 2 * (0 + 40 + 80)
    assert rules.linear_score(SECRET, ["x", "0000", "y", "z", "0400", "w"]) == 80 + 100


def test_the_commitment_matches_its_published_example():
    expected = "318ee9fd7bc2b9718a444df37750001ba96a69c2b25fb412c6061ccc4baa5f04"
    assert rules.commitment(SECRET, "00112233445566778899aabbccddeeff") == expected
