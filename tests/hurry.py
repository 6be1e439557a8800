"""Ways to cut short those of the service's waits that no setting shortens."""

_NO_DELAYS = """
    CREATE FUNCTION no_delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.not_before = NULL; RETURN NEW; END $$;
    CREATE TRIGGER no_delay BEFORE UPDATE ON payouts FOR EACH ROW EXECUTE FUNCTION no_delay();
"""


def sweep_now(api):
    """Restart the sweep, which then runs each of its jobs at once. It does not wait for them."""
    api.supervisor.kill("sweep")


async def retry_at_once(api):
    """From now on, a payout that could not be prepared is tried again with no delay."""
    await api.db.write(lambda tx: tx.execute(_NO_DELAYS))
