-- It holds a reserve until its payout is paid, or until it is cancelled.
CREATE TABLE conversions (
    id         text COLLATE "C" PRIMARY KEY,
    user_id    text NOT NULL,
    asset      text NOT NULL,
    decimals   smallint NOT NULL,
    amount     numeric(78) NOT NULL CHECK (amount > 0),
    ending     text CHECK (ending IN ('completed', 'cancelled')),
    created_at timestamptz NOT NULL DEFAULT now(),
    seq        bigint GENERATED ALWAYS AS IDENTITY UNIQUE
);
CREATE TRIGGER conversions_end_once BEFORE UPDATE OR DELETE ON conversions FOR EACH ROW WHEN (OLD.ending IS NOT NULL)
    EXECUTE FUNCTION refuse_change('a conversion that has ended never changes');

-- What a withdrawal has beyond its payout. Up to `sent`, its status is the payout's.
CREATE TABLE withdrawals (
    payout        bigint PRIMARY KEY REFERENCES payouts,
    user_id       text COLLATE "C" NOT NULL,
    chain_id      bigint NOT NULL,
    conversion_id text COLLATE "C" UNIQUE REFERENCES conversions,
    day           date NOT NULL,  -- the UTC day whose limits it counts against
    usd           numeric NOT NULL,  -- its worth when it was accepted, in base units; 0 for a conversion's
    watched       boolean NOT NULL,  -- it is bridged, and more of it may yet arrive
    absent_block  bigint,  -- its message was not executed up to this block of the destination
    arrival_hash  text,
    arrival_block bigint,
    arrival_index integer,
    connector     text,  -- the destination's, under which the vault keeps what it owes
    delivered     numeric(78),
    pending       numeric(78) NOT NULL DEFAULT 0 CHECK (pending >= 0),  -- what the vault still owes
    anomaly       text
);
CREATE INDEX withdrawals_history ON withdrawals (user_id, payout) WHERE conversion_id IS NULL;
CREATE INDEX withdrawals_daily ON withdrawals (user_id, day) WHERE conversion_id IS NULL;
CREATE INDEX payouts_withdrawing ON payouts (seq) WHERE kind = 'withdrawal' AND status IN ('held', 'queued', 'sending');
CREATE INDEX withdrawals_open ON withdrawals (chain_id, payout) WHERE watched OR anomaly IS NOT NULL;

CREATE TABLE prices (
    asset       text PRIMARY KEY,
    usd         text NOT NULL,
    fresh_until timestamptz NOT NULL
);

-- Dollars for one whole unit when the entry was booked, if that was known.
ALTER TABLE journal ADD COLUMN usd_rate text;

CREATE FUNCTION stamp_usd_rate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.usd_rate := (SELECT usd FROM prices WHERE asset = NEW.asset AND fresh_until > now());
    RETURN NEW;
END $$;
-- The condition is tested without a call, so the entries of bulk payouts pay nothing for this.
CREATE TRIGGER journal_usd_rate BEFORE INSERT ON journal FOR EACH ROW WHEN (
    NEW.user_id IS NOT NULL AND (NEW.kind = 'receipt' OR NEW.ref LIKE 'withdrawal~%' OR NEW.ref LIKE 'conversion~%')
) EXECUTE FUNCTION stamp_usd_rate();
