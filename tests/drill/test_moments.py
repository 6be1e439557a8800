from contextlib import ExitStack

from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.plan import Moment, Plan
from vettai.sandbox.service import api_client, wait_until
from vettai.sandbox.stage import open_stage


def test_the_proxies_recognise_every_moment_of_a_send_on_both_rails(tmp_path):
    """They know a commit by its SQL, so a rewritten query would otherwise blind them in silence."""
    seen = set()
    with ExitStack() as stack:
        arena = Arena(Plan(1, 0, 0, 0, 0), stack.enter_context(open_stage(tmp_path, 0)), stack)
        arena.killer.reached = lambda moment, scene: seen.add((moment, scene.actors[0].partition(":")[2]))
        arena.start_services(stack)
        api = stack.enter_context(api_client(f"http://127.0.0.1:{arena.seats[0].port}", arena.api_key))
        payouts = [
            {"id": "a", "asset": "NIM", "to": arena.awkward["NIM"], "amount": "1"},
            {"id": "b", "asset": "ETH", "to": arena.fickle, "amount": "1"},
        ]
        wait_until(lambda: api.post("/v1/payouts/batch", json={"payouts": payouts}).is_success, "the service")
        wanted = {(moment, wallet) for moment in Moment for wallet in ("nim", "hot")}
        wait_until(lambda: seen >= wanted, "every moment")
    assert seen == wanted
