from tests.world import nimiq_recipient


async def test_a_claim_past_a_cap_is_held(world):
    world.nimiq()
    world.config["budgets"] = {
        "quests": {"asset": "NIM", "total": "100", "per_recipient_daily": "5", "recipients_per_ip_daily": 2}
    }
    async with world.serve() as api:
        to = await api.pay("a", "NIM", "5", nimiq_recipient(), budget="quests", ip="203.0.113.1")
        await api.pay("b", "NIM", "1", to, budget="quests", ip="203.0.113.1")
        await api.until("a", "paid")
        await api.until("b", "held", reason="per_recipient_daily")
