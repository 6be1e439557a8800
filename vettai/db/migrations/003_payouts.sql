-- The signer's row. Every write of a signer checks its epoch here first.
CREATE TABLE wallets (
    name         text PRIMARY KEY,
    chain        text NOT NULL,
    address      text NOT NULL,
    account      text,
    next_slot    bigint,  -- on EVM, the next nonce; null until the first boot has seen the chain
    epoch        bigint NOT NULL DEFAULT 0,
    lease_holder text,
    lease_until  timestamptz NOT NULL DEFAULT '-infinity',
    paused       text,  -- why; only a person lifts it
    quarantine   bigint,  -- the block by which all that the key signed without us will have shown itself
    quarantined_at timestamptz NOT NULL DEFAULT now(),
    successor    text REFERENCES wallets,  -- takes its unsigned payouts
    troubles     jsonb NOT NULL DEFAULT '{}',  -- by actor, why it cannot work just now
    waiting      jsonb NOT NULL DEFAULT '{}',  -- by asset, why payouts stay queued
    UNIQUE (chain, address)
);

-- The watcher's row, apart from the signer's so that settling never delays signing.
CREATE TABLE cursors (
    wallet        text PRIMARY KEY REFERENCES wallets,
    opened_block  bigint NOT NULL,  -- what the key did up to here is older than we are
    settled_block bigint NOT NULL,  -- no slot was settled in a later block
    books_block   bigint NOT NULL,  -- every movement up to here is in the journal
    books_hash    text              -- on Nimiq, the newest of those movements
);

CREATE TABLE slots (
    wallet     text COLLATE "C",
    number     bigint,  -- on EVM, the nonce
    payouts    integer NOT NULL,
    asset      text NOT NULL,
    amount     numeric(78) NOT NULL,
    coin_extra numeric(78) NOT NULL,  -- coin that leaves the funds beside the amount, such as a relay fee
    fee_max    numeric(78) NOT NULL,
    last_block bigint,  -- on Nimiq, the last block that may hold it
    live       boolean NOT NULL DEFAULT true,
    block      bigint,  -- while live, only a hint of where it was last seen
    tx_hash    text,    -- the final transaction that took it
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (wallet, number)
);
CREATE INDEX slots_live ON slots (wallet, number) WHERE live;
CREATE TRIGGER slots_end_once BEFORE UPDATE OR DELETE ON slots FOR EACH ROW WHEN (NOT OLD.live)
    EXECUTE FUNCTION refuse_change('a slot that has ended never changes');

CREATE TABLE attempts (
    hash       text COLLATE "C" PRIMARY KEY,
    wallet     text COLLATE "C" NOT NULL,
    slot       bigint NOT NULL,
    number     smallint NOT NULL,
    raw        bytea,  -- null for a transaction that we found on the chain and adopted
    noop       boolean NOT NULL,
    block      bigint NOT NULL,  -- the head when it was signed
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (wallet, slot, number),
    FOREIGN KEY (wallet, slot) REFERENCES slots
);
CREATE TRIGGER attempts_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON attempts
    EXECUTE FUNCTION refuse_change('signed bytes are kept for ever');

CREATE TABLE payouts (
    seq          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id           text COLLATE "C" NOT NULL UNIQUE,
    kind         text NOT NULL,
    wallet       text COLLATE "C" NOT NULL,
    asset        text COLLATE "C" NOT NULL,
    decimals     smallint NOT NULL,
    recipient    text COLLATE "C" NOT NULL,
    amount       numeric(78) NOT NULL CHECK (amount > 0),
    debit        text NOT NULL,
    reserve      text CHECK (reserve IN ('own', 'shared')),
    user_id      text,
    route        jsonb,
    status       text COLLATE "C" NOT NULL
                 CHECK (status IN ('held', 'queued', 'sending', 'paid', 'failed', 'cancelled')),
    reason       text,
    needs_review boolean NOT NULL DEFAULT false,
    cancelling   boolean NOT NULL DEFAULT false,
    slot         bigint,  -- one column, so one slot at a time
    tx_hash      text,
    block        bigint,
    fee          numeric(78) NOT NULL DEFAULT 0,
    facts        jsonb,
    rejections   smallint NOT NULL DEFAULT 0,
    dead_slots   smallint NOT NULL DEFAULT 0,
    batch_limit  smallint,
    lifted       text[] NOT NULL DEFAULT '{}',  -- the gates that a person has opened for it
    version      integer NOT NULL DEFAULT 0,
    created_at   timestamptz NOT NULL DEFAULT now(),
    updated_at   timestamptz NOT NULL DEFAULT now(),
    not_before   timestamptz,
    CHECK (status <> 'sending' OR slot IS NOT NULL),
    CHECK (status NOT IN ('held', 'queued') OR slot IS NULL),
    CHECK (status <> 'paid' OR (tx_hash IS NOT NULL AND block IS NOT NULL)),
    FOREIGN KEY (wallet, slot) REFERENCES slots
);
-- New work and work in flight are separate queues.
CREATE INDEX payouts_queued ON payouts (wallet, asset, seq) WHERE status = 'queued';
CREATE INDEX payouts_sending ON payouts (wallet, slot) WHERE status = 'sending';
CREATE INDEX payouts_status ON payouts (status, seq);
CREATE INDEX payouts_review ON payouts (seq) WHERE needs_review;
CREATE INDEX payouts_internal ON payouts (debit, block) WHERE debit LIKE 'wallet:%';

CREATE TRIGGER payouts_keep_terms BEFORE UPDATE ON payouts FOR EACH ROW WHEN (
    (OLD.id, OLD.asset, OLD.recipient, OLD.amount, OLD.debit) <> (NEW.id, NEW.asset, NEW.recipient, NEW.amount, NEW.debit)
    OR (OLD.status IN ('paid', 'cancelled') AND NEW.status <> OLD.status)
) EXECUTE FUNCTION refuse_change('what is owed, and what has ended, never changes');
CREATE TRIGGER payouts_remembered BEFORE DELETE OR TRUNCATE ON payouts
    EXECUTE FUNCTION refuse_change('ids are remembered for ever');

CREATE FUNCTION require_ended_slot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT live FROM slots WHERE wallet = OLD.wallet AND number = OLD.slot) THEN
        RAISE EXCEPTION 'payout % cannot leave a live slot', OLD.id USING ERRCODE = 'integrity_constraint_violation';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER payouts_one_live_slot BEFORE UPDATE ON payouts FOR EACH ROW WHEN (
    OLD.status = 'sending'
    AND (NEW.status NOT IN ('sending', 'paid') OR (NEW.wallet, NEW.slot) IS DISTINCT FROM (OLD.wallet, OLD.slot))
) EXECUTE FUNCTION require_ended_slot();

-- Paid payouts pile up without end, so they are counted as they come.
CREATE TABLE paid_counts (
    wallet text PRIMARY KEY,
    count  bigint NOT NULL
);

-- What our key sent without the database knowing: after a restored backup, a leak or a second deployment.
CREATE TABLE foreign_transfers (
    wallet    text,
    tx_hash   text,
    position  integer,
    block     bigint NOT NULL,
    asset     text,  -- null when the call does not say
    recipient text,
    amount    numeric(78) NOT NULL,
    names     text,  -- the payout id in its memo
    cleared   boolean NOT NULL DEFAULT false,  -- a person has seen to its recipient's balance
    payout    bigint REFERENCES payouts,  -- the payout that it is taken to be
    PRIMARY KEY (wallet, tx_hash, position)
);
CREATE INDEX foreign_transfers_unmatched ON foreign_transfers (recipient) WHERE payout IS NULL;
