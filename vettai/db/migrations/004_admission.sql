ALTER TABLE payouts ADD budget text COLLATE "C", ADD ip_hash bytea;

-- One row. It is made here so that every process hashes an IP address alike.
CREATE TABLE ip_hash_key (key bytea NOT NULL);
INSERT INTO ip_hash_key VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));

-- The payouts that use an allowance, and the UTC day on which each does.
CREATE TABLE admissions (
    payout    bigint PRIMARY KEY,  -- its `seq`
    day       date NOT NULL,
    asset     text COLLATE "C" NOT NULL,
    budget    text COLLATE "C",
    recipient text COLLATE "C" NOT NULL,
    ip_hash   bytea,
    amount    numeric(78) NOT NULL
);
CREATE INDEX admissions_recipient ON admissions (day, recipient) WHERE budget IS NOT NULL;
CREATE INDEX admissions_ip ON admissions (day, ip_hash) WHERE ip_hash IS NOT NULL;

-- The sums of `admissions` that would be slow to add up each time. Only the triggers below change them.
CREATE TABLE outflows (
    asset text COLLATE "C",
    day   date,
    used  numeric NOT NULL CHECK (used >= 0),
    PRIMARY KEY (asset, day)
) WITH (fillfactor = 50);
CREATE TABLE budget_totals (
    asset  text COLLATE "C",
    budget text COLLATE "C",
    used   numeric NOT NULL CHECK (used >= 0),
    PRIMARY KEY (asset, budget)
) WITH (fillfactor = 50);

CREATE FUNCTION add_admissions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outflows SELECT asset, day, sum(amount) FROM admitted GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, day) DO UPDATE SET used = outflows.used + excluded.used;
    INSERT INTO budget_totals
    SELECT asset, budget, sum(amount) FROM admitted WHERE budget IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, budget) DO UPDATE SET used = budget_totals.used + excluded.used;
    RETURN NULL;
END $$;
CREATE TRIGGER admissions_add_up AFTER INSERT ON admissions REFERENCING NEW TABLE AS admitted
    EXECUTE FUNCTION add_admissions();

CREATE FUNCTION return_allowance() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    gone admissions;
BEGIN
    DELETE FROM admissions WHERE payout = NEW.seq RETURNING * INTO gone;
    IF FOUND THEN
        UPDATE outflows SET used = used - gone.amount WHERE asset = gone.asset AND day = gone.day;
        UPDATE budget_totals SET used = used - gone.amount WHERE asset = gone.asset AND budget = gone.budget;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER payouts_return_allowance AFTER UPDATE ON payouts FOR EACH ROW WHEN (
    OLD.status IN ('queued', 'sending') AND NEW.status IN ('held', 'failed', 'cancelled')
) EXECUTE FUNCTION return_allowance();

-- A payout that turns out to be on the chain already passes no gate, but what it paid still counts.
CREATE FUNCTION use_allowance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO admissions
    VALUES (NEW.seq, (now() AT TIME ZONE 'UTC')::date, NEW.asset, NEW.budget, NEW.recipient, NEW.ip_hash, NEW.amount);
    RETURN NULL;
END $$;
CREATE TRIGGER payouts_use_allowance AFTER UPDATE ON payouts FOR EACH ROW WHEN (
    OLD.status IN ('held', 'failed') AND NEW.status IN ('sending', 'paid')
    AND NEW.debit NOT LIKE 'wallet:%' AND NEW.kind NOT IN ('sweep', 'evacuation')
) EXECUTE FUNCTION use_allowance();
