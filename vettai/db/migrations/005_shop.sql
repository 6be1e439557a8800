CREATE TABLE orders (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text COLLATE "C" NOT NULL UNIQUE,
    asset       text NOT NULL,
    amount      numeric(78) NOT NULL CHECK (amount > 0),
    sender      text,  -- the only address that may pay it; null for any
    seconds     integer,  -- the lifetime that the caller asked for, if any
    pay_to      text NOT NULL,
    created_at  timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL,
    status      text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'paid', 'expired')),
    tx_hash     text UNIQUE,  -- one payment buys one order
    paid_by     text,
    paid_amount numeric(78) CHECK (paid_amount >= amount),
    paid_at     timestamptz CHECK (paid_at <= expires_at),
    CHECK ((status = 'paid') = (tx_hash IS NOT NULL))
);
CREATE INDEX orders_pending ON orders (expires_at) WHERE status = 'pending';
CREATE INDEX orders_status ON orders (status, seq);
CREATE TRIGGER orders_paid_once BEFORE UPDATE OR DELETE ON orders FOR EACH ROW WHEN (OLD.status = 'paid')
    EXECUTE FUNCTION refuse_change('a paid order never changes');
