SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE FUNCTION public.add_admissions() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO outflows SELECT asset, day, sum(amount) FROM admitted GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, day) DO UPDATE SET used = outflows.used + excluded.used;
    INSERT INTO budget_totals
    SELECT asset, budget, sum(amount) FROM admitted WHERE budget IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, budget) DO UPDATE SET used = budget_totals.used + excluded.used;
    RETURN NULL;
END $$;


CREATE FUNCTION public.apply_entries() RETURNS trigger
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE $q$
        INSERT INTO balances (account, asset)
        SELECT DISTINCT account COLLATE "C", asset COLLATE "C"
        FROM entries, LATERAL (VALUES (debit), (credit)) leg (account) ORDER BY 1, 2
        ON CONFLICT (account, asset) DO UPDATE SET total = 0 WHERE false
    $q$;
    EXECUTE $q$
        UPDATE balances b SET total = b.total + d.total, reserved = b.reserved - d.released
        FROM (
            SELECT account, asset, sum(change) AS total, sum(released) AS released
            FROM entries, LATERAL (
                VALUES (debit, -amount, amount * from_reserve::int), (credit, amount, 0)
            ) leg (account, change, released)
            GROUP BY account, asset
        ) d
        WHERE b.account = d.account AND b.asset = d.asset
    $q$;
    RETURN NULL;
END $_$;


CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION '% on %: %', TG_OP, TG_TABLE_NAME, TG_ARGV[0] USING ERRCODE = 'integrity_constraint_violation';
END $$;


CREATE FUNCTION public.require_ended_slot() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF (SELECT live FROM slots WHERE wallet = OLD.wallet AND number = OLD.slot) THEN
        RAISE EXCEPTION 'payout % cannot leave a live slot', OLD.id USING ERRCODE = 'integrity_constraint_violation';
    END IF;
    RETURN NEW;
END $$;


CREATE FUNCTION public.return_allowance() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


CREATE FUNCTION public.stamp_usd_rate() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    NEW.usd_rate := (SELECT usd FROM prices WHERE asset = NEW.asset AND fresh_until > now());
    RETURN NEW;
END $$;


CREATE FUNCTION public.use_allowance() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO admissions
    VALUES (NEW.seq, (now() AT TIME ZONE 'UTC')::date, NEW.asset, NEW.budget, NEW.recipient, NEW.ip_hash, NEW.amount);
    RETURN NULL;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.admissions (
    payout bigint NOT NULL,
    day date NOT NULL,
    asset text NOT NULL COLLATE pg_catalog."C",
    budget text COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    ip_hash bytea,
    amount numeric(78,0) NOT NULL
);


CREATE TABLE public.alerts (
    kind text NOT NULL,
    subject text NOT NULL,
    message text NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.api_keys (
    digest bytea NOT NULL,
    name text NOT NULL,
    scope text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT api_keys_scope_check CHECK ((scope = ANY (ARRAY['read'::text, 'write'::text, 'admin'::text])))
);


CREATE TABLE public.assets (
    symbol text NOT NULL,
    decimals smallint NOT NULL,
    chain text,
    token text
);


CREATE TABLE public.attempts (
    hash text NOT NULL COLLATE pg_catalog."C",
    wallet text NOT NULL COLLATE pg_catalog."C",
    slot bigint NOT NULL,
    number smallint NOT NULL,
    raw bytea,
    noop boolean NOT NULL,
    block bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    who text NOT NULL,
    why text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail jsonb NOT NULL
);


ALTER TABLE public.audit_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.balances (
    account text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    total numeric DEFAULT 0 NOT NULL,
    reserved numeric DEFAULT 0 NOT NULL,
    CONSTRAINT balances_reserved_check CHECK ((reserved >= (0)::numeric)),
    CONSTRAINT free_balance CHECK (((account !~~ 'user:%'::text) OR (total >= reserved)))
)
WITH (fillfactor='70');


CREATE TABLE public.budget_totals (
    asset text NOT NULL COLLATE pg_catalog."C",
    budget text NOT NULL COLLATE pg_catalog."C",
    used numeric NOT NULL,
    CONSTRAINT budget_totals_used_check CHECK ((used >= (0)::numeric))
)
WITH (fillfactor='50');


CREATE SEQUENCE public.commit_marker
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


CREATE TABLE public.conversions (
    id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL,
    asset text NOT NULL,
    decimals smallint NOT NULL,
    amount numeric(78,0) NOT NULL,
    ending text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    seq bigint NOT NULL,
    CONSTRAINT conversions_amount_check CHECK ((amount > (0)::numeric)),
    CONSTRAINT conversions_ending_check CHECK ((ending = ANY (ARRAY['completed'::text, 'cancelled'::text])))
);


ALTER TABLE public.conversions ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.conversions_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.cursors (
    wallet text NOT NULL,
    opened_block bigint NOT NULL,
    settled_block bigint NOT NULL,
    books_block bigint NOT NULL,
    books_hash text
);


CREATE TABLE public.events (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    type text NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    data json NOT NULL
);


ALTER TABLE public.events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.foreign_transfers (
    wallet text NOT NULL,
    tx_hash text NOT NULL,
    "position" integer NOT NULL,
    block bigint NOT NULL,
    asset text,
    recipient text,
    amount numeric(78,0) NOT NULL,
    names text,
    cleared boolean DEFAULT false NOT NULL,
    payout bigint
);


CREATE TABLE public.game_joins (
    id text NOT NULL COLLATE pg_catalog."C",
    room text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL,
    game text NOT NULL COLLATE pg_catalog."C"
);


CREATE TABLE public.game_members (
    game text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    best bigint,
    reached bigint
);


CREATE TABLE public.game_plays (
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    game text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL,
    codes jsonb,
    score bigint NOT NULL,
    CONSTRAINT game_plays_kind_check CHECK ((kind = ANY (ARRAY['guess'::text, 'score'::text]))),
    CONSTRAINT game_plays_score_check CHECK ((score >= 0))
);


CREATE TABLE public.game_prizes (
    game text NOT NULL COLLATE pg_catalog."C",
    rank integer NOT NULL,
    user_id text NOT NULL,
    amount numeric(78,0) NOT NULL,
    CONSTRAINT game_prizes_amount_check CHECK ((amount >= (0)::numeric))
);


CREATE TABLE public.games (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    room text NOT NULL COLLATE pg_catalog."C",
    terms jsonb NOT NULL,
    secret text[],
    nonce text,
    started_at timestamp with time zone NOT NULL,
    status text NOT NULL,
    ends_at timestamp with time zone NOT NULL,
    pool numeric(78,0) NOT NULL,
    members integer NOT NULL,
    plays bigint NOT NULL,
    closed_at timestamp with time zone,
    needs_review boolean DEFAULT false NOT NULL,
    CONSTRAINT games_check CHECK (((closed_at IS NULL) = (status = ANY (ARRAY['gathering'::text, 'open'::text])))),
    CONSTRAINT games_status_check CHECK ((status = ANY (ARRAY['gathering'::text, 'open'::text, 'settled'::text, 'voided'::text])))
)
WITH (fillfactor='80');


ALTER TABLE public.games ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.games_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.gas_addresses (
    seq bigint NOT NULL,
    chain text NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL
);


ALTER TABLE public.gas_addresses ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.gas_addresses_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.gas_pardons (
    payout bigint NOT NULL
);


CREATE TABLE public.ip_hash_key (
    key bytea NOT NULL
);


CREATE TABLE public.journal (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    ref text NOT NULL COLLATE pg_catalog."C",
    debit text NOT NULL,
    credit text NOT NULL,
    asset text NOT NULL,
    amount numeric(78,0) NOT NULL,
    block bigint,
    user_id text,
    from_reserve boolean NOT NULL,
    usd_rate text,
    CONSTRAINT journal_amount_check CHECK ((amount > (0)::numeric)),
    CONSTRAINT journal_check CHECK ((debit <> credit))
);


ALTER TABLE public.journal ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.ladder_points (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    points bigint NOT NULL,
    week date NOT NULL,
    CONSTRAINT ladder_points_points_check CHECK ((points >= 0))
);


ALTER TABLE public.ladder_points ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.ladder_points_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.ladder_standings (
    week date NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    points bigint NOT NULL,
    reached bigint NOT NULL,
    CONSTRAINT ladder_standings_points_check CHECK ((points > 0))
);


CREATE TABLE public.ladder_weeks (
    week date NOT NULL,
    prizes text[] NOT NULL,
    paid_at timestamp with time zone NOT NULL
);


CREATE TABLE public.migrations (
    name text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.orders (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL,
    amount numeric(78,0) NOT NULL,
    sender text,
    seconds integer,
    pay_to text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    tx_hash text,
    paid_by text,
    paid_amount numeric(78,0),
    paid_at timestamp with time zone,
    CONSTRAINT orders_amount_check CHECK ((amount > (0)::numeric)),
    CONSTRAINT orders_check CHECK ((paid_amount >= amount)),
    CONSTRAINT orders_check1 CHECK ((paid_at <= expires_at)),
    CONSTRAINT orders_check2 CHECK (((status = 'paid'::text) = (tx_hash IS NOT NULL))),
    CONSTRAINT orders_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'paid'::text, 'expired'::text])))
);


ALTER TABLE public.orders ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.outflows (
    asset text NOT NULL COLLATE pg_catalog."C",
    day date NOT NULL,
    used numeric NOT NULL,
    CONSTRAINT outflows_used_check CHECK ((used >= (0)::numeric))
)
WITH (fillfactor='50');


CREATE TABLE public.paid_counts (
    wallet text NOT NULL,
    count bigint NOT NULL
);


CREATE TABLE public.payouts (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    wallet text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    decimals smallint NOT NULL,
    recipient text NOT NULL COLLATE pg_catalog."C",
    amount numeric(78,0) NOT NULL,
    debit text NOT NULL,
    reserve text,
    user_id text,
    route jsonb,
    status text NOT NULL COLLATE pg_catalog."C",
    reason text,
    needs_review boolean DEFAULT false NOT NULL,
    cancelling boolean DEFAULT false NOT NULL,
    slot bigint,
    tx_hash text,
    block bigint,
    fee numeric(78,0) DEFAULT 0 NOT NULL,
    facts jsonb,
    rejections smallint DEFAULT 0 NOT NULL,
    dead_slots smallint DEFAULT 0 NOT NULL,
    batch_limit smallint,
    lifted text[] DEFAULT '{}'::text[] NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    not_before timestamp with time zone,
    budget text COLLATE pg_catalog."C",
    ip_hash bytea,
    CONSTRAINT payouts_amount_check CHECK ((amount > (0)::numeric)),
    CONSTRAINT payouts_check CHECK (((status <> 'sending'::text) OR (slot IS NOT NULL))),
    CONSTRAINT payouts_check1 CHECK (((status <> ALL (ARRAY['held'::text, 'queued'::text])) OR (slot IS NULL))),
    CONSTRAINT payouts_check2 CHECK (((status <> 'paid'::text) OR ((tx_hash IS NOT NULL) AND (block IS NOT NULL)))),
    CONSTRAINT payouts_reserve_check CHECK ((reserve = ANY (ARRAY['own'::text, 'shared'::text]))),
    CONSTRAINT payouts_status_check CHECK ((status = ANY (ARRAY['held'::text, 'queued'::text, 'sending'::text, 'paid'::text, 'failed'::text, 'cancelled'::text])))
);


ALTER TABLE public.payouts ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.payouts_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE VIEW public.postings AS
 SELECT journal.id,
    journal.at,
    journal.kind,
    journal.ref,
    leg.account,
    journal.asset,
    leg.amount,
    journal.block,
    journal.user_id
   FROM public.journal,
    LATERAL ( VALUES (journal.debit,(- journal.amount)), (journal.credit,journal.amount)) leg(account, amount);


CREATE TABLE public.prices (
    asset text NOT NULL,
    usd text NOT NULL,
    fresh_until timestamp with time zone NOT NULL
);


CREATE TABLE public.prize_totals (
    asset text NOT NULL,
    total numeric NOT NULL
);


CREATE TABLE public.quests (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL,
    ip_hash bytea,
    status text DEFAULT 'open'::text NOT NULL,
    stake numeric(78,0),
    checked_on date,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT quests_status_check CHECK ((status = ANY (ARRAY['open'::text, 'completed'::text, 'cancelled'::text])))
);


ALTER TABLE public.quests ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.quests_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.receipts (
    seq bigint NOT NULL,
    ref text NOT NULL COLLATE pg_catalog."C",
    wallet text NOT NULL,
    asset text NOT NULL,
    amount numeric(78,0) NOT NULL,
    sender text,
    memo bytea NOT NULL,
    tx_hash text,
    block bigint NOT NULL,
    mined_at timestamp with time zone,
    outcome text NOT NULL,
    credit text NOT NULL,
    booked_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.receipts ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.receipts_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.reconciliation (
    one boolean DEFAULT true NOT NULL,
    claimed_at timestamp with time zone DEFAULT now() NOT NULL,
    checked_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    report json,
    CONSTRAINT reconciliation_one_check CHECK (one)
);


CREATE TABLE public.rooms (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    first_terms jsonb NOT NULL,
    terms jsonb NOT NULL,
    games bigint DEFAULT 0 NOT NULL
);


ALTER TABLE public.rooms ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.rooms_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.signin_nonces (
    nonce text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);


CREATE TABLE public.slots (
    wallet text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    payouts integer NOT NULL,
    asset text NOT NULL,
    amount numeric(78,0) NOT NULL,
    coin_extra numeric(78,0) NOT NULL,
    fee_max numeric(78,0) NOT NULL,
    last_block bigint,
    live boolean DEFAULT true NOT NULL,
    block bigint,
    tx_hash text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.tallies (
    step integer NOT NULL,
    start bigint NOT NULL,
    wallet text NOT NULL,
    asset text NOT NULL,
    bucket smallint NOT NULL,
    count bigint NOT NULL,
    amount numeric NOT NULL,
    fee numeric NOT NULL,
    seconds double precision NOT NULL,
    seconds_max double precision NOT NULL
)
WITH (fillfactor='70');


CREATE TABLE public.tally_cursor (
    event bigint NOT NULL
);


CREATE TABLE public.wallets (
    name text NOT NULL,
    chain text NOT NULL,
    address text NOT NULL,
    account text,
    next_slot bigint,
    epoch bigint DEFAULT 0 NOT NULL,
    lease_holder text,
    lease_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    paused text,
    quarantine bigint,
    quarantined_at timestamp with time zone DEFAULT now() NOT NULL,
    successor text,
    troubles jsonb DEFAULT '{}'::jsonb NOT NULL,
    waiting jsonb DEFAULT '{}'::jsonb NOT NULL
);


CREATE VIEW public.top_ups AS
 SELECT payouts.seq,
    payouts.id,
    wallets.chain,
    payouts.recipient,
    payouts.block,
    payouts.created_at,
    ((payouts.status = ANY (ARRAY['held'::text, 'queued'::text, 'sending'::text])) OR payouts.needs_review) AS in_flight,
    ((payouts.status = ANY (ARRAY['failed'::text, 'cancelled'::text])) AND (NOT (EXISTS ( SELECT
           FROM public.gas_pardons
          WHERE (gas_pardons.payout = payouts.seq))))) AS stops,
    payouts.status
   FROM (public.payouts
     JOIN public.wallets ON ((wallets.name = payouts.wallet)))
  WHERE (payouts.kind = 'top_up'::text);


CREATE VIEW public.user_postings AS
 SELECT journal.id,
    journal.at,
    journal.kind,
    journal.ref,
    (journal.debit COLLATE "C") AS account,
    journal.credit AS other,
    journal.asset,
    (- journal.amount) AS amount
   FROM public.journal
  WHERE (journal.debit ~~ 'user:%'::text)
UNION ALL
 SELECT journal.id,
    journal.at,
    journal.kind,
    journal.ref,
    (journal.credit COLLATE "C") AS account,
    journal.debit AS other,
    journal.asset,
    journal.amount
   FROM public.journal
  WHERE (journal.credit ~~ 'user:%'::text);


CREATE TABLE public.user_tokens (
    digest bytea NOT NULL,
    address text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    contract_check bytea
);


CREATE TABLE public.wallet_users (
    user_id text NOT NULL COLLATE pg_catalog."C"
);


CREATE TABLE public.webhook_endpoints (
    name text NOT NULL,
    cursor bigint NOT NULL,
    round bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    resting_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    failing_since timestamp with time zone,
    last_error text,
    delivered bigint DEFAULT 0 NOT NULL,
    delivered_at timestamp with time zone
);


CREATE TABLE public.webhook_retries (
    endpoint text NOT NULL,
    event bigint NOT NULL,
    tries integer NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone
);


CREATE TABLE public.withdrawals (
    payout bigint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    chain_id bigint NOT NULL,
    conversion_id text COLLATE pg_catalog."C",
    day date NOT NULL,
    usd numeric NOT NULL,
    watched boolean NOT NULL,
    absent_block bigint,
    arrival_hash text,
    arrival_block bigint,
    arrival_index integer,
    connector text,
    delivered numeric(78,0),
    pending numeric(78,0) DEFAULT 0 NOT NULL,
    anomaly text,
    CONSTRAINT withdrawals_pending_check CHECK ((pending >= (0)::numeric))
);


COPY public.admissions (payout, day, asset, budget, recipient, ip_hash, amount) FROM stdin;
8	2027-01-02	USDC	\N	0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e	\N	101000000
13	2027-01-02	USDC	\N	0xb146756530CEff14218d826275892e0Fc488092B	\N	100000
14	2027-01-02	USDC	\N	0xf9B59C37c58de91dB8B779AD41422c07Fb411e93	\N	200000
15	2027-01-02	USDC	\N	0xc6426f0a55847c9c360E163B8c0Bb2bcb8562D74	\N	300000
19	2027-01-02	NIM	quests	NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5	\\x43e9db9271737a9425edd1490728fdfb	400000
22	2027-01-02	NIM	quests	NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9	\N	100000
24	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	11000000
28	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	12000000
29	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	13000000
30	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	14000000
31	2027-01-02	USDC	\N	0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6	\N	5000000
32	2027-01-02	USDC	\N	0x12439EAC6268083d8175c7cf14eA48823c7BCa6B	\N	5000000
37	2027-01-02	USDC	\N	0x70954CDfb6efCcD675F3f1c52F033f14113Fb7B6	\N	100000
38	2027-01-02	USDC	\N	0x944BBc4385cEcb0fe08920A40bf4801D1b002F0d	\N	200000
39	2027-01-02	USDC	\N	0x4384d500C28906B6E8930b2AcfA75299B3438e33	\N	300000
41	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	15000000
43	2027-01-02	USDC	\N	0x394350321A352e600Eb8d2c804B1168f6c695a2C	\N	100000
44	2027-01-02	USDC	\N	0xF9E3e538835Cc64F15cb02e81BB47D3468202E00	\N	200000
45	2027-01-02	USDC	\N	0x8Eed7C5f0097F30e4f0182F361b3e637A795599B	\N	300000
49	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	16000000
50	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	17000000
51	2027-01-02	USDC	\N	0x66B9668024828078c406d5D55fA09A98f66cF686	\N	5000000
57	2027-01-02	USDC	\N	0x214a5D1eb6F5345A39252ff1B3B976447D74d0Db	\N	3100000
27	2027-01-02	USDC	\N	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\N	104000000
\.


COPY public.alerts (kind, subject, message, since) FROM stdin;
approval_waiting	USDC	payouts over assets.USDC.approval_above wait for an admin	2027-01-02 11:42:47.521978+00
approval_waiting	NIM	payouts over assets.NIM.approval_above wait for an admin	2027-01-02 11:42:50.046008+00
webhook_undelivered	hasty	1 events are no longer retried; run `vettai webhooks replay hasty`	2027-01-02 11:43:13.164409+00
delivery_partial	withdrawal~dd8b7739c8c16befd7110aaad3cfe809	the vault still owes 9 USDC. Once its limit refills, anyone can call unlockPendingFor(0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C, 0x5FC8d32690cc91D4c39d9d3abcBD16989F875707) on 0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0, chain 8453	2027-01-02 11:43:52.561557+00
unexplained_outflow	USDT	7 USDT left for no known reason	2027-01-02 11:44:23.517907+00
books_differ	unexplained:USDT	7 USDT left a wallet for no known reason	2027-01-02 11:44:28.335688+00
needs_review	payouts	1 need review	2027-01-02 11:44:32.086522+00
wallet_paused	plain	admin: before the upgrade	2027-01-02 11:45:17.878139+00
\.


COPY public.api_keys (digest, name, scope, created_at, revoked_at) FROM stdin;
\\x6e492800aaa0ad95b69df1826d6f03ce8278cc1526d1b0ccff71ac080d170468	admin	admin	2027-01-02 11:42:06.239736+00	\N
\\x093aa5ab9a05382ce1a054e1475215feb4717bd96a9552409e4b8b66e7750832	read	read	2027-01-02 11:42:09.789758+00	\N
\\x00834898aabce261d56bc3553f46cd8131c0d5847eafe18f22279856d04d0611	revoked	write	2027-01-02 11:42:13.737656+00	2027-01-02 11:42:17.710706+00
\.


COPY public.assets (symbol, decimals, chain, token) FROM stdin;
ETH	18	evm:957	\N
NIM	5	nimiq:TestAlbatross	\N
USDC	6	evm:957	0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512
USDT	6	evm:957	0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0
DIAMOND	0	\N	\N
\.


COPY public.attempts (hash, wallet, slot, number, raw, noop, block, created_at) FROM stdin;
22cdfe9b8d2161305839224fdd54dc84c0999c5216dbf06159f7f84d1f9d33f8	nim	0	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb00002416841414217359fc95c6801b46f2b58b54594600187665747461693a6c61646465727e323032362d5735322e310000000000030d400000000000000000002e440605006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a006b14f93b2f44e73b9c432b2c11bf13862e9e3fde9ccf8f41fdf7e85ce7efbf7cf2346ab6d3bad6d91845e0a39b1fbb109471d67fd49ebae72eab495d7956d003	f	3032070	2027-01-02 11:42:33.402815+00
0xefbcb9edc45a617ae3ca94e16d421de1771cf6bd298a2ec3cae930de1f6edad3	gas	0	1	\\x02f8748203bd80843b9aca008444151d5682520894d1fc25a3bfa80e7ac2b8885ab0bccfaaabc56f1b884563918244f4000080c001a05d8af0addde3cb6e05cfbc135dd3c087501841edfc3c15aa7ebb0f1534b18f27a0053ab08d7ff5fb4847dfac9fdac4cd3b092fc42f609064a2701a686609ad8793	f	21	2027-01-02 11:42:33.699574+00
0x4f99d7772de22ef052681d708cb3ad61583242eee5a150229974dd144525a6ef	plain	0	1	\\x02f8b28203bd80843b9aca00844305d2ec83018588949fe46736679d2d9a65f0992f2272de9f3c7fa6e080b844a9059cbb00000000000000000000000035fd49445193a7a3a9e14273c9331d80f87e577d000000000000000000000000000000000000000000000000000000000016e360c080a06c225efa32192b56d1fc166c28191fa0345c45ee4fbff0f6b2036d8d045e0197a004038dd9c4dece771dd44280d3d2930ca7c9fd446c16b9dfb3679438f7c429a5	f	22	2027-01-02 11:42:35.594331+00
d5f2adb07a2a99153b792569935f11ff10363ea52c5978d23bb2df94ab6ad951	nim	1	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb0000c5a80f70fab7323999e8d0cf01a945d40092addd000f7665747461693a706169642d4e494d00000000000249f00000000000000000002e47c605006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00b242943709f3d08355510079801015ca773603401312ccba939c44eca5baad15a3bf717b0e5172214882d0c4ffa0171dffe35af193362516647560f7323de004	f	3033030	2027-01-02 11:42:43.86727+00
606c845a65529e82e9191e83e08cac553788fd7d346b73d9d2fecce5a47f3608	nim	2	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb000072e4973cab65af2a06db87e3637da7652965418e00117665747461693a6661696c65642d4e494d00000000000271000000000000000000002e48b605006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00505ba581c7eba7559c8f1442d2e6ba604fa61610984783b5eb05895637cdb1d6552d702bea5e0139bc486d2b8844ff879130c318346963f2023d8f336dc9c109	f	3033270	2027-01-02 11:42:45.878761+00
0x26ff99e1c920ae2b52d263fc2f13b8b3b15160085556465cd6f50f1889bfae09	hot	0	1	\\x02f901528203bd80843b9aca00843bd5d88483016f5d945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000eb9ac2d56c9583c0db164cffdb3f37f5cdc5e58e000000000000000000000000000000000000000000000000000000000605234000000000000000000000000000000000000000000000000000000000c080a0f23aacbc5e6177f829cd9c9f6bafd7976fa46a34812906c94058798a3b94b519a00287bc8ab69bb81d48042b3fb0cc21a2c421ca1a106e8e51c2a4abeb3182769c	f	48	2027-01-02 11:42:49.864827+00
d7af2e2ff4bf81aaf711b25d9b6154d6779071310bbc2e079a1b6936064e71b5	nim	3	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb00000c585c8ef0f2495c5a697686760897f79a2fface00137665747461693a617070726f7665642d4e494d00000000009a1d200000000000000000002e49e205006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00f072b880482ff3c862c38f5664fd63ad35cdd5ab2d09809fe55ad25e277647b9c2947581d9b570bf2e8f641adcf752c6e0ac62cd50d549cdfd5ead1a758cec0e	f	3033570	2027-01-02 11:42:51.798266+00
0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822	hot	1	1	\\x02f903338203bd01843b9aca00843bd5d884830275e8945fbdb2315678afecb367f032d93f642f64180aa380b902c418dfb3c7000000000000000000000000000000000000000000000000000000000000004000000000000000000000000000000000000000000000000000000000000000c00000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000b146756530ceff14218d826275892e0fc488092b00000000000000000000000000000000000000000000000000000000000186a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000f9b59c37c58de91db8b779ad41422c07fb411e930000000000000000000000000000000000000000000000000000000000030d40000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000c6426f0a55847c9c360e163b8c0bb2bcb8562d7400000000000000000000000000000000000000000000000000000000000493e000000000000000000000000000000000000000000000000000000000c001a0a797dcc9b6ee68a1bfc9c646f51e0d32cf1f104ff6030760aa59b984631bd966a039122e7229c6ecb17e6ef4795db9426a373fe16202a85280298dc1baf428272a	f	48	2027-01-02 11:42:52.499133+00
0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2	hot	2	1	\\x02f902b38203bd02843b9aca00843baa5a9e8302e414945fbdb2315678afecb367f032d93f642f64180aa380b9024447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000aa537a453941619a47cd6b738e8c187ef8bf5d2a00000000000000000000000010c97819bbe030d180b08575266a691735c299fb00000000000000000000000021e0797790936f21fdaf04f120de8699caaca4d60000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000016345785d8a000000000000000000000000000000000000000000000000000002c68af0bb1400000000000000000000000000000000000000000000000000000429d069189e000000000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000060000000000000000000000000000000000000000000000000000000000000008000000000000000000000000000000000000000000000000000000000000000a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000c001a05ba26b13688d804b0c4f59326a7aa179244005fbd591ce6c4cd8b0cee215dbe9a029f0f1568945e2bf712c3af73092af1f344bcb00d52fc6821c338e17e27b5b2f	f	58	2027-01-02 11:42:56.274203+00
252b4fd3f2af82e1e27050623b30ee2dc1292a8cabe5d477635310b5f6dfffc7	nim	4	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb0000dc6357b3efe434a15fb9bf3bda89b16f16384be500117665747461693a636c61696d2d706169640000000000061a800000000000000000002e4e1a05006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a002e61ef7988f4e8b98f4604be59fb27e822d6d3133844e1897ff9522f309ebd341d2bb6e0dd43df76dadf3212993d284bb27f857f51b67826b9058109c5c02703	f	3034650	2027-01-02 11:43:00.433689+00
0f5f71f047ec513c25db243bde337182e996a08dce49c35a0b41fbae453a0df9	nim	5	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb000008c333d44103724e3dabb9e14b3256bd73226f6900167665747461693a71756573747e636f6d706c6574656400000000000186a00000000000000000002e4f0a05006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a006b89c9931f04839e7117ba45fa46575b18716b5e49c7cbe52de88c1cb7caa36d3cc4f9689a8beef213668438363ce051437783cbbf1cdf61e8cdca44dbacee0f	f	3034890	2027-01-02 11:43:03.709084+00
b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d	nim	6	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb0000ef5fafb38815a1b41867a6e7d1b6da94e5940301003a7665747461693a726566756e647e306532393762356238303535613031616162653439636431666236323832363337336330666265323163636600000000000186a00000000000000000002e507205006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00443094012fba6994c7911befa9512b18d702db92089ec79eaa395416d32ba87256d977ee60444682a2f63e377a7f6059b73d3978e42e6ad98dfe36747d694c04	f	3035250	2027-01-02 11:43:12.43142+00
0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56	hot	3	1	\\x02f901528203bd03843b9aca00843b9b09a083011de2945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000a7d8c000000000000000000000000000000000000000000000000000000000c080a0f28270d4f7fe6fab49afbfb9fac8c1ba7fe57f6e282bd621d7cc47f0d94fbf0ca03e48d28c01588477699280ab93f56ed88fabd5b25111313f73faee95fb6ba272	f	89	2027-01-02 11:43:37.085391+00
0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840	hot	4	1	\\x02f904138203bd04843b9aca00843b9b09a0830352e6945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000b71b0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000008445183873000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000b71b000000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c001a06ceca400c5db3ee53569eff41fb058abc9200d40ad1d27439648ee682cdc3e4ba0641dd10bf74ba47cde99772d4a7d1284d190c1d1b2c920396fec1add2297941a	f	89	2027-01-02 11:43:40.102508+00
0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0	hot	5	1	\\x02f904138203bd05843b9aca00843b9adaca8302b027945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000c65d4000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000008445183873000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000c65d400000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c001a0c2743c2d6e44c5c14779b94c61e194b68748151b8a13cb59e07ca3106d569af8a03a9a632e37eaf2db9400b751b6817527c9f41d7edc77713fc95ae9e2eaccd776	f	99	2027-01-02 11:43:45.982344+00
0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c	hot	6	1	\\x02f904138203bd06843b9aca00843b9acf148302b027945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000d59f8000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000008445183873000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000d59f800000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c080a0372bf29dcef8c63fbddbc1a7cbf6116489cf2bc977cf332cc32ea91460b6d285a04e5dec5f7e40056da36b8ff03b86909a9f0404ba1fe90992eb8982c3de1e3488	f	108	2027-01-02 11:43:53.234411+00
0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39	hot	7	1	\\x02f901528203bd07843b9aca00843b9ace7283016f4f945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb0000000000000000000000000afb3cec74b9682eb4663bd81e421ccfaa683fc600000000000000000000000000000000000000000000000000000000004c4b4000000000000000000000000000000000000000000000000000000000c001a0618e67b2a29a63bb455b0e0d0f1524b848a9f79996f498dfa4c7772795180779a01419c62ba2ef22f53fc86140f8eb0c414f120bb9fe670da2a8cdc7660b58fee1	f	109	2027-01-02 11:43:59.417398+00
0x73ed8dd51829b77e7da6cd68543b10b0e72e9257f3dfd8e0600cc650ad12195a	gas	1	1	\\x02f8738203bd01843b9aca00843b9aca208301363394cf7ed3acca5a467e9e704c703e8d87f634fb0fc986048c2739500080c080a05e385adc69f5777a1c7108d300664c01faf155d08dc6d0d01c478ce304d8b015a0271d98efc5ef5952b0c485154a3a49f1d217aa1e9ea090680dbcd845cc655db9	f	138	2027-01-02 11:44:18.653553+00
0x3f0542d11c8d88ec1604285859bcff295eab6892ba74d098bba16e02fe69c177	gas	2	1	\\x02f8738203bd02843b9aca0085098bca5a008252089452926d6da4cfd9c1a887d4c4ba3fd2de2303a9ef86048c2739500080c080a0d535356d33dc6a4e1718e69c9f6f9c19f9fe0eebc55cd88523ae6cb22f2fb9aaa049f2bce1ef571b836e69ceed0c45e258088fde8c1820d6ed509c4f4935a5f41a	f	156	2027-01-02 11:45:08.454891+00
0235ecf52c56a05a7ca80eff29df23929caed500f64d1b7df57f2e139e03dfdb	nim	9	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb00002881382444fc00b9c32c6523621e77ce88554627000f7665747461693a6c6f73742d4e494d000000000003d0900000000000000000002e618e05006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00fb613ac8293e936c7e736ce55136928814ce0f79fa955d6cbd93ac7b23e1eeed6667f1ed9204d1b55e537178d642b813a4e40d02154b7395eb05bf2aaed9e107	f	3039633	2027-01-02 11:45:15.388344+00
0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98	hot	8	1	\\x02f901528203bd08843b9aca00843b9acb3483016f4f945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb00000000000000000000000012439eac6268083d8175c7cf14ea48823c7bca6b00000000000000000000000000000000000000000000000000000000004c4b4000000000000000000000000000000000000000000000000000000000c080a0593cc4736fa0a853804da52adf836b413d8ff0fca780073b654406f76b1707a7a02179a4497a4d29a51e9327aa4ca38dd871771b8d639d6b2db25a8ccd7a1ebff6	f	119	2027-01-02 11:44:05.986057+00
0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91	hot	12	1	\\x02f903348203bd0c843b9aca0085098bca5a00830275cb945fbdb2315678afecb367f032d93f642f64180aa380b902c418dfb3c7000000000000000000000000000000000000000000000000000000000000004000000000000000000000000000000000000000000000000000000000000000c00000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000394350321a352e600eb8d2c804b1168f6c695a2c00000000000000000000000000000000000000000000000000000000000186a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000f9e3e538835cc64f15cb02e81bb47d3468202e000000000000000000000000000000000000000000000000000000000000030d40000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb0000000000000000000000008eed7c5f0097f30e4f0182f361b3e637a795599b00000000000000000000000000000000000000000000000000000000000493e000000000000000000000000000000000000000000000000000000000c080a047c3db970d88f00bf77b433094e670b99b217d1542d46670318609db0e6e1baea03582f1fe5cd94a7fb15679e9e879527325cb05116b850d84b6a8b70fbf8eb656	f	156	2027-01-02 11:44:52.032404+00
0x528dc366f809c0450343ad84584d0d488276b8c623c77f038b682e2865b2de31	hot	9	1	\\x02f901528203bd09843b9aca00843b9aca0e83016f5d945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb0000000000000000000000005535b88b513d64fd7af5b2c34e34db97ab6599250000000000000000000000000000000000000000000000000000000002faf08000000000000000000000000000000000000000000000000000000000c001a0f4f0ff0bbcb5bc191833631d485843d7922e27c4a16e9e46c8922de80d84ac11a04efa5d5d1bfcacfa67bb457ce183142f1195c6e2c7c961721c98550a700bdebe	f	148	2027-01-02 11:44:33.911063+00
0x1f856b4c7264b4d5eb18216782c2ed460abe65780305f73afcacb1f24ee9ca68	hot	14	1	\\x02f904148203bd0e843b9aca0085098bca5a008302b00a945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000f4240000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000008445183873000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000f424000000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c001a0ff5969628906ec33edd276ef0040b5114505c3c9217197ecd80210b2c44f1365a0065eba384fb8792a00bd2bbf1ad0a4ede83c444a2c6c6577c69410c1b5f00220	f	156	2027-01-02 11:45:01.100411+00
0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c	hot	10	1	\\x02f903338203bd0a843b9aca00843b9aca0e830275cb945fbdb2315678afecb367f032d93f642f64180aa380b902c418dfb3c7000000000000000000000000000000000000000000000000000000000000004000000000000000000000000000000000000000000000000000000000000000c00000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044a9059cbb00000000000000000000000070954cdfb6efccd675f3f1c52f033f14113fb7b600000000000000000000000000000000000000000000000000000000000186a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000944bbc4385cecb0fe08920a40bf4801d1b002f0d0000000000000000000000000000000000000000000000000000000000030d40000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044a9059cbb0000000000000000000000004384d500c28906b6e8930b2acfa75299b3438e3300000000000000000000000000000000000000000000000000000000000493e000000000000000000000000000000000000000000000000000000000c080a0b9b1982a384d3674ab1d93380adecc70f11b2505999f9b7e075261be071a3c57a00b1ae6d127388045148f9890db76446f83075a931d23b8726e13aa9b7f68e770	f	154	2027-01-02 11:44:41.19529+00
0x7393a58682b1840dae8762bc8e40bd3a9713a966f0380faa69f1c09472d047a1	plain	3	1	\\x02f8b28203bd03843b9aca00843b9aca0e83018588949fe46736679d2d9a65f0992f2272de9f3c7fa6e080b844a9059cbb000000000000000000000000ea935378ca14a66dd6f7749b5579dc1b284e8d4400000000000000000000000000000000000000000000000000000000002191c0c001a023999f433d35b624d63a469cc7ae1c54af68c909142a2b936833bbf8a62f4e4aa04f825855ea30eda3ba1229d38ec8d326c6f876d353ff1842496240b4b616fbf0	f	155	2027-01-02 11:44:48.172699+00
0x2f8ef745385f5754ce997cea70f624b461bb9664d45dc9dd2f0d80d9816bab33	hot	15	1	\\x02f901538203bd0f843b9aca0085098bca5a0083011df0945fbdb2315678afecb367f032d93f642f64180aa380b8e4b61d27f6000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000600000000000000000000000000000000000000000000000000000000000000044a9059cbb000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c000000000000000000000000000000000000000000000000000000000103664000000000000000000000000000000000000000000000000000000000c001a053ec17c9d517e31d4e989f62a5ace05937552e7f12b28c219b365a77c487c326a00ea4a387c217cafea5f8695c5936a9ec8d9fb430080d11cc9f026aad1693fd03	f	156	2027-01-02 11:45:04.969239+00
0xef75f2254c15af71fa94dbfbcc1903b3ff00c179a3771d189fa6273a0d7e79d2	plain	2	1	\\x02f8b28203bd02843b9aca00843b9aca0e83018588949fe46736679d2d9a65f0992f2272de9f3c7fa6e080b844a9059cbb00000000000000000000000003477d75740866ef54a424f1cc0884410417b6300000000000000000000000000000000000000000000000000000000000200b20c080a07911dca734cd53d86cb25efd6e5b278c2886c50d9c563bb1142ef602b4233c6fa057c56b5d585ec3f89d10d4bc50acfe316360dac6a94014854801b3bbcef16da8	f	154	2027-01-02 11:44:43.115802+00
0x1995866485a2a658a214cbaeaa2d3ea1f1b9ee853d94776adf085a68edaf4865	hot	11	1	\\x02f904138203bd0b843b9aca00843b9aca0e8302b027945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000e4e1c000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000008445183873000000000000000000000000663d48ec7cb453bb56f5cbf097271a31abafc90c0000000000000000000000000000000000000000000000000000000000e4e1c00000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c080a0a09cb8bb30833c0056139fe0a69fc6ca34f5d8e87115c2d3f5b507fd1edc9b10a02806da74a9d52a5a35ad85693eddbcdbff99325cec47002173a362265f9ed0ea	f	154	2027-01-02 11:44:45.803081+00
0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6	hot	13	1	\\x02f902b48203bd0d843b9aca0085098bca5a008302e414945fbdb2315678afecb367f032d93f642f64180aa380b9024447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000c04459d127f1b8b7aac3644f88bc4f5fd5efd44f000000000000000000000000d941b566da1efb51a9abce9c818ac182129ee37f000000000000000000000000de2120523a5e9e5a8c84a82a1d9a65ccf56c14470000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000016345785d8a000000000000000000000000000000000000000000000000000002c68af0bb1400000000000000000000000000000000000000000000000000000429d069189e000000000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000060000000000000000000000000000000000000000000000000000000000000008000000000000000000000000000000000000000000000000000000000000000a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000c080a08b71e3fc03391b3c00f7b72de69b7a5e731fa7ce00cca60647988caa288f35c5a052d40243fd832b7f18adc2079b971d7e51c1ca7c71153b07f7fc6177a94e257f	f	156	2027-01-02 11:44:57.213445+00
0x4f4a045b4c47f492e00e1d3000cf3ccbaac7dbedcce143d68fd69034327861aa	plain	3	2	\\x02f8b38203bd0384430e234185098bca5a0083018588949fe46736679d2d9a65f0992f2272de9f3c7fa6e080b844a9059cbb000000000000000000000000ea935378ca14a66dd6f7749b5579dc1b284e8d4400000000000000000000000000000000000000000000000000000000002191c0c080a01ec52a575b7b4ac2323eacd03ec33f3327f08d6b7baea4c2d94bf79222160892a063a085b200397d669d1f5b37db21ecf75fcc42b2383bd8bf609332f5afd2c460	f	156	2027-01-02 11:44:50.461316+00
0xb3826bf1856015cf67a621c15d16a87a77c6231f6c6bc0d2c4df899a182fae38	hot	16	1	\\x02f904148203bd10843b9aca0085098bca5a008302b027945fbdb2315678afecb367f032d93f642f64180aa380b903a447e1da2a000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000003000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f0512000000000000000000000000e7f1725e7734ce288f8367e1bb143e90bb3f05120000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000000000030000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001147c84030000000000000000000000000000000000000000000000000000000000000000003000000000000000000000000000000000000000000000000000000000000006000000000000000000000000000000000000000000000000000000000000000e000000000000000000000000000000000000000000000000000000000000001600000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000044095ea7b30000000000000000000000000165878a594ca255338adfa4d48449f69242eb8f00000000000000000000000000000000000000000000000000000000004c4b400000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000844518387300000000000000000000000066b9668024828078c406d5d55fa09a98f66cf68600000000000000000000000000000000000000000000000000000000004c4b400000000000000000000000000000000000000000000000000000000000030d400000000000000000000000005fc8d32690cc91d4c39d9d3abcbd16989f87570700000000000000000000000000000000000000000000000000000000c080a0b1fef273e0131e7679d077cef61009e908fe933f628853ddf0850dbc00418baaa0213e7abe3ba85c427ad27b760c1ea6ca7d72a0943636fcbe60ec0e37313b1b5f	f	156	2027-01-02 11:45:07.140414+00
77aba3cfa578eb4811505a79c3901ade5b1a98cc11666bc5f635b7358714c145	nim	8	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb0000e84a45cdd9c95a10463fc59ee411b2afb4be93e700117665747461693a7369676e65642d4e494d000000000003d0900000000000000000002e618e05006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00d81a68871d765277a3d8e11d14636f46f05ab3a3e3d9ad00ff3fb44049582b1cbbee14a3a9d86a6ea60b1bd3c958466c4b2108cb67cffdc3a2ea0eecb76ca702	f	3039633	2027-01-02 11:45:13.693614+00
0xa95df617e4c32119a6cec4c59f6cc66954f09ec999818aa7ad021531f349661c	hot	12	2	\\x02f86e8203bd0c84430e2341850abd43a541830275cb94d1fc25a3bfa80e7ac2b8885ab0bccfaaabc56f1b8080c001a037b2d3a3367d3e37880de64694dce920fa261e9d6ec101ae119d2d4e2ba6cdd8a03262df6354c0b95180492093a4bd2331cfa8a6baf5eb1e69980aab020169e821	t	156	2027-01-02 11:44:54.809902+00
0x53dc945e3ca94a3b60ec20bea417a5745438465485bb8fe19b7c0b596131e70a	plain	4	1	\\x02f8b38203bd04843b9aca0085098bca5a0083018588949fe46736679d2d9a65f0992f2272de9f3c7fa6e080b844a9059cbb00000000000000000000000048af5976c879a313fdfb46648ddbd64f1b4d41b50000000000000000000000000000000000000000000000000000000000231860c001a0be728a2c4adf66abcdc2e594b0c9f455efafdbdcab3025f97e70e579cc9189d0a00b31c2d1f12d4b0b99f09d9838e5544de3f6cc411ad6e59979a912fa25db6a50	f	156	2027-01-02 11:45:08.201862+00
3427bec70f17d1115452c04c1d09d4e7343e0b4f9ed9f2df363fb0adb054b85e	nim	7	1	\\x010c0dc9e32db36eca953c2d5e2aa14309fd6b1cfb0000cf8afc2bfbbf4ef3009ea53690068cc8b908f1f300107665747461693a6d696e65642d4e494d000000000003a9800000000000000000002e618e05006200cd2bb5bc31b2354b42afe7c2e1076ebc8508db4598b23787123de431da8c234a00db8ffda372d667f9f97005297610d34a9295f45888e49a58e31d370e634c75b512a1250486661478596aa39e3849398cc1c2216d5dffb27ef8efdd463176be0b	f	3039630	2027-01-02 11:45:11.345351+00
\.


COPY public.audit_log (id, at, who, why, action, subject, detail) FROM stdin;
1	2027-01-02 11:42:49.137654+00	admin	before the upgrade	payout.approve	payout:approved-USDC	{"status": "held"}
2	2027-01-02 11:42:49.645118+00	admin	before the upgrade	payout.cancel	payout:cancelled-USDC	{"status": "held"}
3	2027-01-02 11:42:51.105305+00	admin	before the upgrade	payout.approve	payout:approved-NIM	{"status": "held"}
4	2027-01-02 11:42:51.524404+00	admin	before the upgrade	payout.cancel	payout:cancelled-NIM	{"status": "held"}
5	2027-01-02 11:43:11.240745+00	admin	before the upgrade	receipt.refund	receipt:nim:0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46	{"payout": "refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf"}
6	2027-01-02 11:43:17.565308+00	admin	a lost prize	correction.book	correction:owed	{"id": "owed", "to": "user:bob", "from": "house", "asset": "USDC", "amount": "1.25"}
7	2027-01-02 11:43:20.983347+00	admin	before the upgrade	receipt.reclassify	receipt:hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0	{"now": "user:ann", "was": "house"}
8	2027-01-02 11:43:37.404758+00	admin	before the upgrade	payout.cancel	payout:withdrawal~9875b168b8597cd136fcb62069453c5d	{"status": "held"}
9	2027-01-02 11:44:17.257261+00	admin	before the upgrade	gas.resume	gas:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9	{"network": "appchain"}
10	2027-01-02 11:44:24.328884+00	admin	it was ours	wallet.resume	wallet:plain	{}
11	2027-01-02 11:44:28.758126+00	admin	before the upgrade	books.reconcile	books	{"verdict": "differ"}
12	2027-01-02 11:44:29.212128+00	admin	paid by hand	correction.book	correction:fee	{"id": "fee", "to": "unexplained", "from": "house", "asset": "ETH", "amount": "0.0062267"}
13	2027-01-02 11:44:32.141519+00	admin	before the upgrade	wallet.sweep	wallet:hot	{"payout": "sweep~spare"}
14	2027-01-02 11:44:53.139988+00	admin	before the upgrade	payout.cancel	payout:cancelling-2	{"status": "sending"}
15	2027-01-02 11:45:16.036394+00	admin	before the upgrade	wallet.pause	wallet:plain	{}
16	2027-01-02 11:45:19.217309+00	admin	before the upgrade	books.reconcile	books	{"verdict": "differ"}
17	2027-01-02 11:45:27.936555+00	admin	before the upgrade	payout.approve	payout:withdrawal~13af630d27fc92602bed9a26b2a5dcb4	{"status": "held"}
\.


COPY public.balances (account, asset, total, reserved) FROM stdin;
pool:split~1	DIAMOND	0	0
wallet:gas	ETH	-44999927350220356541	0
pool:live~2	DIAMOND	500	0
pool:sealed~2	DIAMOND	1000	0
unexplained	ETH	0	0
pool:split~2	DIAMOND	1000	0
user:ann	DIAMOND	1068	0
house	DIAMOND	-4655	0
user:bob	DIAMOND	1087	0
house	ETH	64392711945366313725	0
house	USDC	9847150000	0
wallet:hot:key	ETH	-9999133159513550047	0
house	USDT	9998500000	0
wallet:hot	USDC	-10297400000	0
user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	440000000	265000000
house	NIM	89250000	0
unclaimed	NIM	300000	0
wallet:nim	NIM	-89550000	0
wallet:hot	ETH	-4399943000000000000	0
user:bob	USDC	1250000	0
user:ann	USDC	9000000	0
pool:live~1	DIAMOND	0	0
pool:sealed~1	DIAMOND	0	0
wallet:plain	ETH	-4993708435632407137	0
wallet:plain	USDT	-9991500000	0
unexplained	USDT	-7000000	0
\.


COPY public.budget_totals (asset, budget, used) FROM stdin;
NIM	quests	500000
\.


COPY public.conversions (id, user_id, asset, decimals, amount, ending, created_at, seq) FROM stdin;
reserved	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	6	5000000	\N	2027-01-02 11:43:52.561329+00	1
sending	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	6	5000000	\N	2027-01-02 11:43:53.585815+00	2
sent	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	6	5000000	\N	2027-01-02 11:43:54.360501+00	3
completed	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	6	5000000	completed	2027-01-02 11:43:55.182407+00	4
cancelled	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	6	5000000	cancelled	2027-01-02 11:43:56.190007+00	5
\.


COPY public.cursors (wallet, opened_block, settled_block, books_block, books_hash) FROM stdin;
nim	3032070	3035251	3039630	b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d
hot	21	150	154	\N
plain	21	139	154	\N
gas	21	140	154	\N
\.


COPY public.events (id, at, type, subject, data) FROM stdin;
1	2027-01-02 11:42:32.238812+00	payout.queued	payout:ladder~2026-W52.1	{"id":"ladder~2026-W52.1","kind":"ladder","asset":"NIM","to":"NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6","amount":"2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:32.238812+00:00"}
2	2027-01-02 11:42:32.238812+00	ladder.paid	ladder:2026-W52	{"week":"2026-W52","status":"paid","standings":[{"rank":1,"address":"NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6","points":10,"prize":{"asset":"NIM","amount":"2","payoutId":"ladder~2026-W52.1"}}]}
3	2027-01-02 11:42:32.704973+00	payout.queued	payout:gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1	{"id":"gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1","kind":"top_up","asset":"ETH","to":"0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B","amount":"5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:32.704973+00:00"}
4	2027-01-02 11:42:33.402815+00	payout.sending	payout:ladder~2026-W52.1	{"id":"ladder~2026-W52.1","kind":"ladder","asset":"NIM","to":"NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6","amount":"2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"22cdfe9b8d2161305839224fdd54dc84c0999c5216dbf06159f7f84d1f9d33f8","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:32.238812+00:00"}
5	2027-01-02 11:42:33.699574+00	payout.sending	payout:gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1	{"id":"gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1","kind":"top_up","asset":"ETH","to":"0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B","amount":"5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xefbcb9edc45a617ae3ca94e16d421de1771cf6bd298a2ec3cae930de1f6edad3","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:32.704973+00:00"}
6	2027-01-02 11:42:34.713854+00	payout.queued	payout:paid-USDT	{"id":"paid-USDT","kind":"payout","asset":"USDT","to":"0x35fd49445193A7A3A9e14273C9331D80f87E577d","amount":"1.5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:34.713854+00:00"}
7	2027-01-02 11:42:35.594331+00	payout.sending	payout:paid-USDT	{"id":"paid-USDT","kind":"payout","asset":"USDT","to":"0x35fd49445193A7A3A9e14273C9331D80f87E577d","amount":"1.5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x4f99d7772de22ef052681d708cb3ad61583242eee5a150229974dd144525a6ef","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:34.713854+00:00"}
8	2027-01-02 11:42:35.709024+00	payout.paid	payout:ladder~2026-W52.1	{"id":"ladder~2026-W52.1","kind":"ladder","asset":"NIM","to":"NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6","amount":"2","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"22cdfe9b8d2161305839224fdd54dc84c0999c5216dbf06159f7f84d1f9d33f8","blockNumber":3032071,"fee":"0","createdAt":"2027-01-02T11:42:32.238812+00:00"}
9	2027-01-02 11:42:37.11008+00	payout.paid	payout:gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1	{"id":"gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1","kind":"top_up","asset":"ETH","to":"0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B","amount":"5","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0xefbcb9edc45a617ae3ca94e16d421de1771cf6bd298a2ec3cae930de1f6edad3","blockNumber":22,"fee":"0.000022306779054","createdAt":"2027-01-02T11:42:32.704973+00:00"}
10	2027-01-02 11:42:37.643198+00	payout.paid	payout:paid-USDT	{"id":"paid-USDT","kind":"payout","asset":"USDT","to":"0x35fd49445193A7A3A9e14273C9331D80f87E577d","amount":"1.5","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x4f99d7772de22ef052681d708cb3ad61583242eee5a150229974dd144525a6ef","blockNumber":25,"fee":"0.000064864367592863","createdAt":"2027-01-02T11:42:34.713854+00:00"}
11	2027-01-02 11:42:38.196301+00	payout.queued	payout:failed-USDT	{"id":"failed-USDT","kind":"payout","asset":"USDT","to":"0x73834Fca26Ede79A051fE265fe3bDCc9Db86949D","amount":"1.6","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:38.196301+00:00"}
12	2027-01-02 11:42:41.568467+00	payout.failed	payout:failed-USDT	{"id":"failed-USDT","kind":"payout","asset":"USDT","to":"0x73834Fca26Ede79A051fE265fe3bDCc9Db86949D","amount":"1.6","budget":null,"status":"failed","needsReview":false,"reason":"simulation failed: execution reverted: blocked","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:38.196301+00:00"}
13	2027-01-02 11:42:43.120878+00	payout.queued	payout:paid-NIM	{"id":"paid-NIM","kind":"payout","asset":"NIM","to":"NQ59 QNL0 XU7S NUR3 K6F8 S37G 3AA5 SG09 5BEV","amount":"1.5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:43.120878+00:00"}
14	2027-01-02 11:42:43.86727+00	payout.sending	payout:paid-NIM	{"id":"paid-NIM","kind":"payout","asset":"NIM","to":"NQ59 QNL0 XU7S NUR3 K6F8 S37G 3AA5 SG09 5BEV","amount":"1.5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"d5f2adb07a2a99153b792569935f11ff10363ea52c5978d23bb2df94ab6ad951","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:43.120878+00:00"}
15	2027-01-02 11:42:44.584415+00	payout.paid	payout:paid-NIM	{"id":"paid-NIM","kind":"payout","asset":"NIM","to":"NQ59 QNL0 XU7S NUR3 K6F8 S37G 3AA5 SG09 5BEV","amount":"1.5","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"d5f2adb07a2a99153b792569935f11ff10363ea52c5978d23bb2df94ab6ad951","blockNumber":3033091,"fee":"0","createdAt":"2027-01-02T11:42:43.120878+00:00"}
16	2027-01-02 11:42:45.142242+00	payout.queued	payout:failed-NIM	{"id":"failed-NIM","kind":"payout","asset":"NIM","to":"NQ54 EBJ9 EF5B CNPJ L1NT GYHN 6YD7 CLLN AGCE","amount":"1.6","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:45.142242+00:00"}
17	2027-01-02 11:42:45.878761+00	payout.sending	payout:failed-NIM	{"id":"failed-NIM","kind":"payout","asset":"NIM","to":"NQ54 EBJ9 EF5B CNPJ L1NT GYHN 6YD7 CLLN AGCE","amount":"1.6","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"606c845a65529e82e9191e83e08cac553788fd7d346b73d9d2fecce5a47f3608","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:45.142242+00:00"}
18	2027-01-02 11:42:46.919843+00	payout.failed	payout:failed-NIM	{"id":"failed-NIM","kind":"payout","asset":"NIM","to":"NQ54 EBJ9 EF5B CNPJ L1NT GYHN 6YD7 CLLN AGCE","amount":"1.6","budget":null,"status":"failed","needsReview":false,"reason":"the chain took the fee and refused the transfer","txHash":"606c845a65529e82e9191e83e08cac553788fd7d346b73d9d2fecce5a47f3608","blockNumber":3033391,"fee":"0","createdAt":"2027-01-02T11:42:45.142242+00:00"}
19	2027-01-02 11:42:47.351943+00	payout.held	payout:held-USDC	{"id":"held-USDC","kind":"payout","asset":"USDC","to":"0xFf732D3f6B93De03188AfD5D433F97AFdE6C9cdF","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:47.351943+00:00"}
20	2027-01-02 11:42:47.521978+00	alert.raised	alert:approval_waiting	{"kind":"approval_waiting","subject":"USDC","message":"payouts over assets.USDC.approval_above wait for an admin"}
27	2027-01-02 11:42:50.046008+00	alert.raised	alert:approval_waiting	{"kind":"approval_waiting","subject":"NIM","message":"payouts over assets.NIM.approval_above wait for an admin"}
21	2027-01-02 11:42:47.875072+00	payout.held	payout:approved-USDC	{"id":"approved-USDC","kind":"payout","asset":"USDC","to":"0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:47.875072+00:00"}
39	2027-01-02 11:42:52.551417+00	payout.paid	payout:approved-NIM	{"id":"approved-NIM","kind":"payout","asset":"NIM","to":"NQ08 1HC5 R3PG X94M QNK9 ES37 C24P XXD2 YXNE","amount":"101","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"d7af2e2ff4bf81aaf711b25d9b6154d6779071310bbc2e079a1b6936064e71b5","blockNumber":3033571,"fee":"0","createdAt":"2027-01-02T11:42:50.472845+00:00"}
59	2027-01-02 11:43:02.791026+00	quest.completed	quest:completed	{"id":"completed","address":"NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9","status":"completed","stake":"10","checkedOn":"2027-01-02","payoutId":"quest~completed","createdAt":"2027-01-02T11:43:02.654917+00:00"}
60	2027-01-02 11:43:02.791026+00	payout.queued	payout:quest~completed	{"id":"quest~completed","kind":"quest","asset":"NIM","to":"NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9","amount":"1","budget":"quests","status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:02.791026+00:00"}
61	2027-01-02 11:43:03.481044+00	quest.open	quest:open	{"id":"open","address":"NQ74 PR8T 7FUB LQLM NGG8 7MVQ 359B 3761 D7G5","status":"open","stake":null,"checkedOn":null,"payoutId":null,"createdAt":"2027-01-02T11:43:03.481044+00:00"}
67	2027-01-02 11:43:05.892201+00	order.pending	order:pending	{"id":"pending","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:pending","status":"pending","createdAt":"2027-01-02T11:43:05.901635+00:00","expiresAt":"2027-01-02T12:13:05.901635+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
70	2027-01-02 11:43:07.393278+00	order.pending	order:expired	{"id":"expired","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:expired","status":"pending","createdAt":"2027-01-02T11:43:07.395154+00:00","expiresAt":"2027-01-02T11:43:08.395154+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
22	2027-01-02 11:42:48.598325+00	payout.held	payout:cancelled-USDC	{"id":"cancelled-USDC","kind":"payout","asset":"USDC","to":"0x03Bf3Ed72494cd99D6E08aA0A581A1c6E7a2a5CC","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:48.598325+00:00"}
23	2027-01-02 11:42:49.137654+00	payout.queued	payout:approved-USDC	{"id":"approved-USDC","kind":"payout","asset":"USDC","to":"0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e","amount":"101","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:47.875072+00:00"}
24	2027-01-02 11:42:49.645118+00	payout.cancelled	payout:cancelled-USDC	{"id":"cancelled-USDC","kind":"payout","asset":"USDC","to":"0x03Bf3Ed72494cd99D6E08aA0A581A1c6E7a2a5CC","amount":"101","budget":null,"status":"cancelled","needsReview":false,"reason":"before the upgrade","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:48.598325+00:00"}
31	2027-01-02 11:42:51.524404+00	payout.cancelled	payout:cancelled-NIM	{"id":"cancelled-NIM","kind":"payout","asset":"NIM","to":"NQ95 DKU5 BGEE 16QX V41F KCES MVVA NF1F G9HX","amount":"101","budget":null,"status":"cancelled","needsReview":false,"reason":"before the upgrade","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:50.863005+00:00"}
32	2027-01-02 11:42:51.798266+00	payout.sending	payout:approved-NIM	{"id":"approved-NIM","kind":"payout","asset":"NIM","to":"NQ08 1HC5 R3PG X94M QNK9 ES37 C24P XXD2 YXNE","amount":"101","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"d7af2e2ff4bf81aaf711b25d9b6154d6779071310bbc2e079a1b6936064e71b5","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:50.472845+00:00"}
50	2027-01-02 11:42:58.28021+00	payout.paid	payout:paid-coin-1	{"id":"paid-coin-1","kind":"payout","asset":"ETH","to":"0xaA537A453941619A47Cd6B738e8c187ef8Bf5d2a","amount":"0.1","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":61,"fee":"0.000044953021103427","createdAt":"2027-01-02T11:42:55.562139+00:00"}
51	2027-01-02 11:42:58.28021+00	payout.paid	payout:paid-coin-2	{"id":"paid-coin-2","kind":"payout","asset":"ETH","to":"0x10C97819BBE030d180b08575266A691735C299Fb","amount":"0.2","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":61,"fee":"0.000044953021103426","createdAt":"2027-01-02T11:42:55.562139+00:00"}
52	2027-01-02 11:42:58.28021+00	payout.paid	payout:paid-coin-3	{"id":"paid-coin-3","kind":"payout","asset":"ETH","to":"0x21E0797790936f21FdaF04f120De8699caacA4D6","amount":"0.3","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":61,"fee":"0.000044953021103426","createdAt":"2027-01-02T11:42:55.562139+00:00"}
62	2027-01-02 11:43:03.709084+00	payout.sending	payout:quest~completed	{"id":"quest~completed","kind":"quest","asset":"NIM","to":"NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9","amount":"1","budget":"quests","status":"sending","needsReview":false,"reason":null,"txHash":"0f5f71f047ec513c25db243bde337182e996a08dce49c35a0b41fbae453a0df9","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:02.791026+00:00"}
71	2027-01-02 11:43:08.48131+00	order.expired	order:expired	{"id":"expired","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:expired","status":"expired","createdAt":"2027-01-02T11:43:07.395154+00:00","expiresAt":"2027-01-02T11:43:08.395154+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
81	2027-01-02 11:43:13.779011+00	payout.paid	payout:refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf	{"id":"refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf","kind":"refund","asset":"NIM","to":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","amount":"1","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d","blockNumber":3035251,"fee":"0","createdAt":"2027-01-02T11:43:11.240745+00:00"}
87	2027-01-02 11:43:17.565308+00	correction.booked	correction:owed	{"id":"owed","from":"house","to":"user:bob","asset":"USDC","amount":"1.25"}
92	2027-01-02 11:43:26.04085+00	game.gathering	game:split~1	{"id":"split~1","room":"split","status":"gathering","asset":"DIAMOND","pool":"1000","members":1,"startedAt":"2027-01-02T11:43:26.296986+00:00","endsAt":"2027-01-03T11:43:26.296986+00:00","closedAt":null,"needsReview":false,"commitment":null}
25	2027-01-02 11:42:49.982618+00	payout.held	payout:held-NIM	{"id":"held-NIM","kind":"payout","asset":"NIM","to":"NQ63 JR0S U8JY 9CYA 3EHT SQ8A A18G 9TEX Q3DC","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:49.982618+00:00"}
55	2027-01-02 11:43:00.906213+00	payout.paid	payout:claim-paid	{"id":"claim-paid","kind":"payout","asset":"NIM","to":"NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5","amount":"4","budget":"quests","status":"paid","needsReview":false,"reason":null,"txHash":"252b4fd3f2af82e1e27050623b30ee2dc1292a8cabe5d477635310b5f6dfffc7","blockNumber":3034771,"fee":"0","createdAt":"2027-01-02T11:42:59.106259+00:00"}
68	2027-01-02 11:43:06.318997+00	order.pending	order:paid-not-final	{"id":"paid-not-final","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:paid-not-final","status":"pending","createdAt":"2027-01-02T11:43:06.341684+00:00","expiresAt":"2027-01-02T12:13:06.341684+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
80	2027-01-02 11:43:13.164409+00	alert.raised	alert:webhook_undelivered	{"kind":"webhook_undelivered","subject":"hasty","message":"1 events are no longer retried; run `vettai webhooks replay hasty`"}
26	2027-01-02 11:42:49.864827+00	payout.sending	payout:approved-USDC	{"id":"approved-USDC","kind":"payout","asset":"USDC","to":"0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e","amount":"101","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x26ff99e1c920ae2b52d263fc2f13b8b3b15160085556465cd6f50f1889bfae09","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:47.875072+00:00"}
28	2027-01-02 11:42:50.472845+00	payout.held	payout:approved-NIM	{"id":"approved-NIM","kind":"payout","asset":"NIM","to":"NQ08 1HC5 R3PG X94M QNK9 ES37 C24P XXD2 YXNE","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:50.472845+00:00"}
29	2027-01-02 11:42:50.863005+00	payout.held	payout:cancelled-NIM	{"id":"cancelled-NIM","kind":"payout","asset":"NIM","to":"NQ95 DKU5 BGEE 16QX V41F KCES MVVA NF1F G9HX","amount":"101","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:50.863005+00:00"}
30	2027-01-02 11:42:51.105305+00	payout.queued	payout:approved-NIM	{"id":"approved-NIM","kind":"payout","asset":"NIM","to":"NQ08 1HC5 R3PG X94M QNK9 ES37 C24P XXD2 YXNE","amount":"101","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:50.472845+00:00"}
53	2027-01-02 11:42:59.106259+00	payout.queued	payout:claim-paid	{"id":"claim-paid","kind":"payout","asset":"NIM","to":"NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5","amount":"4","budget":"quests","status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:59.106259+00:00"}
58	2027-01-02 11:43:02.654917+00	quest.open	quest:completed	{"id":"completed","address":"NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9","status":"open","stake":null,"checkedOn":null,"payoutId":null,"createdAt":"2027-01-02T11:43:02.654917+00:00"}
64	2027-01-02 11:43:04.161905+00	quest.cancelled	quest:cancelled	{"id":"cancelled","address":"NQ69 AF92 V038 6M8D 6P0A FQMQ RGPS YTBL AYT7","status":"cancelled","stake":"1","checkedOn":"2027-01-02","payoutId":null,"createdAt":"2027-01-02T11:43:03.913245+00:00"}
84	2027-01-02 11:43:16.345984+00	credit.booked	credit:bob	{"id":"bob","user":"bob","asset":"DIAMOND","amount":"100","createdAt":"2027-01-02T11:43:16.345984+00:00"}
94	2027-01-02 11:43:28.12702+00	game.scored	game:live~1	{"id":"run-1-bob","game":"live~1","user":"bob","score":20}
33	2027-01-02 11:42:51.804047+00	payout.queued	payout:paid-tokens-1	{"id":"paid-tokens-1","kind":"payout","asset":"USDC","to":"0xb146756530CEff14218d826275892e0Fc488092B","amount":"0.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
34	2027-01-02 11:42:51.804047+00	payout.queued	payout:paid-tokens-2	{"id":"paid-tokens-2","kind":"payout","asset":"USDC","to":"0xf9B59C37c58de91dB8B779AD41422c07Fb411e93","amount":"0.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
35	2027-01-02 11:42:51.804047+00	payout.queued	payout:paid-tokens-3	{"id":"paid-tokens-3","kind":"payout","asset":"USDC","to":"0xc6426f0a55847c9c360E163B8c0Bb2bcb8562D74","amount":"0.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
36	2027-01-02 11:42:52.499133+00	payout.sending	payout:paid-tokens-1	{"id":"paid-tokens-1","kind":"payout","asset":"USDC","to":"0xb146756530CEff14218d826275892e0Fc488092B","amount":"0.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
37	2027-01-02 11:42:52.499133+00	payout.sending	payout:paid-tokens-2	{"id":"paid-tokens-2","kind":"payout","asset":"USDC","to":"0xf9B59C37c58de91dB8B779AD41422c07Fb411e93","amount":"0.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
38	2027-01-02 11:42:52.499133+00	payout.sending	payout:paid-tokens-3	{"id":"paid-tokens-3","kind":"payout","asset":"USDC","to":"0xc6426f0a55847c9c360E163B8c0Bb2bcb8562D74","amount":"0.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:51.804047+00:00"}
41	2027-01-02 11:42:55.113913+00	payout.paid	payout:paid-tokens-1	{"id":"paid-tokens-1","kind":"payout","asset":"USDC","to":"0xb146756530CEff14218d826275892e0Fc488092B","amount":"0.1","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":52,"fee":"0.000037782509415582","createdAt":"2027-01-02T11:42:51.804047+00:00"}
42	2027-01-02 11:42:55.113913+00	payout.paid	payout:paid-tokens-2	{"id":"paid-tokens-2","kind":"payout","asset":"USDC","to":"0xf9B59C37c58de91dB8B779AD41422c07Fb411e93","amount":"0.2","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":52,"fee":"0.00003778250941558","createdAt":"2027-01-02T11:42:51.804047+00:00"}
43	2027-01-02 11:42:55.113913+00	payout.paid	payout:paid-tokens-3	{"id":"paid-tokens-3","kind":"payout","asset":"USDC","to":"0xc6426f0a55847c9c360E163B8c0Bb2bcb8562D74","amount":"0.3","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822","blockNumber":52,"fee":"0.00003778250941558","createdAt":"2027-01-02T11:42:51.804047+00:00"}
66	2027-01-02 11:43:05.315345+00	order.pending	order:short	{"id":"short","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:short","status":"pending","createdAt":"2027-01-02T11:43:05.321991+00:00","expiresAt":"2027-01-02T12:13:05.321991+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
85	2027-01-02 11:43:16.768049+00	debit.booked	debit:hint	{"id":"hint","user":"ann","asset":"DIAMOND","amount":"5","createdAt":"2027-01-02T11:43:16.768049+00:00"}
89	2027-01-02 11:43:20.983347+00	receipt.reclassified	receipt:hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0	{"id":"hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0","wallet":"hot","asset":"USDC","amount":"9","from":"0x0000000000000000000000000000000000000000","memo":"","memoHex":"","orderId":null,"txHash":"0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb","blockNumber":83,"minedAt":null,"outcome":"deposit","account":"user:ann","mayBeFunding":false,"refundId":null,"refundStatus":null}
95	2027-01-02 11:43:28.987581+00	game.settled	game:live~1	{"id":"live~1","room":"live","status":"settled","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:22.556151+00:00","endsAt":"2027-01-02T12:43:22.556151+00:00","closedAt":"2027-01-02T11:43:29.006433+00:00","needsReview":false,"commitment":null,"prizes":[{"user":"ann","amount":"1000"}]}
40	2027-01-02 11:42:53.959703+00	payout.paid	payout:approved-USDC	{"id":"approved-USDC","kind":"payout","asset":"USDC","to":"0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e","amount":"101","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x26ff99e1c920ae2b52d263fc2f13b8b3b15160085556465cd6f50f1889bfae09","blockNumber":49,"fee":"0.0000571967062159","createdAt":"2027-01-02T11:42:47.875072+00:00"}
47	2027-01-02 11:42:56.274203+00	payout.sending	payout:paid-coin-1	{"id":"paid-coin-1","kind":"payout","asset":"ETH","to":"0xaA537A453941619A47Cd6B738e8c187ef8Bf5d2a","amount":"0.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
48	2027-01-02 11:42:56.274203+00	payout.sending	payout:paid-coin-2	{"id":"paid-coin-2","kind":"payout","asset":"ETH","to":"0x10C97819BBE030d180b08575266A691735C299Fb","amount":"0.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
49	2027-01-02 11:42:56.274203+00	payout.sending	payout:paid-coin-3	{"id":"paid-coin-3","kind":"payout","asset":"ETH","to":"0x21E0797790936f21FdaF04f120De8699caacA4D6","amount":"0.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
56	2027-01-02 11:43:01.355722+00	payout.held	payout:claim-held-for-recipient	{"id":"claim-held-for-recipient","kind":"payout","asset":"NIM","to":"NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5","amount":"3","budget":"quests","status":"held","needsReview":false,"reason":"per_recipient_daily","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:01.355722+00:00"}
63	2027-01-02 11:43:03.913245+00	quest.open	quest:cancelled	{"id":"cancelled","address":"NQ69 AF92 V038 6M8D 6P0A FQMQ RGPS YTBL AYT7","status":"open","stake":null,"checkedOn":null,"payoutId":null,"createdAt":"2027-01-02T11:43:03.913245+00:00"}
65	2027-01-02 11:43:05.032579+00	order.pending	order:paid	{"id":"paid","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:paid","status":"pending","createdAt":"2027-01-02T11:43:05.045194+00:00","expiresAt":"2027-01-02T12:13:05.045194+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
91	2027-01-02 11:43:24.042616+00	game.open	game:sealed~1	{"id":"sealed~1","room":"sealed","status":"open","asset":"DIAMOND","pool":"1000","members":1,"startedAt":"2027-01-02T11:43:24.367888+00:00","endsAt":"2027-01-02T12:43:24.367888+00:00","closedAt":null,"needsReview":false,"commitment":"4dc8f6f654ef59617e8a19b3caed0f69f96bc2521d2a834f344d6cde940908d4"}
44	2027-01-02 11:42:55.562139+00	payout.queued	payout:paid-coin-1	{"id":"paid-coin-1","kind":"payout","asset":"ETH","to":"0xaA537A453941619A47Cd6B738e8c187ef8Bf5d2a","amount":"0.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
45	2027-01-02 11:42:55.562139+00	payout.queued	payout:paid-coin-2	{"id":"paid-coin-2","kind":"payout","asset":"ETH","to":"0x10C97819BBE030d180b08575266A691735C299Fb","amount":"0.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
46	2027-01-02 11:42:55.562139+00	payout.queued	payout:paid-coin-3	{"id":"paid-coin-3","kind":"payout","asset":"ETH","to":"0x21E0797790936f21FdaF04f120De8699caacA4D6","amount":"0.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:55.562139+00:00"}
57	2027-01-02 11:43:01.944644+00	payout.held	payout:claim-held-for-ip	{"id":"claim-held-for-ip","kind":"payout","asset":"NIM","to":"NQ90 VC6F M8CX QX4Y YL18 TT14 F1NB 9UV1 DGQ1","amount":"2","budget":"quests","status":"held","needsReview":false,"reason":"recipients_per_ip_daily","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:01.944644+00:00"}
82	2027-01-02 11:43:14.915464+00	receipt.booked	receipt:hot:0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f:0	{"id":"hot:0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f:0","asset":"USDC","amount":"500","from":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","txHash":"0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f","blockNumber":77,"outcome":"deposit","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c"}
90	2027-01-02 11:43:22.372395+00	game.open	game:live~1	{"id":"live~1","room":"live","status":"open","asset":"DIAMOND","pool":"1000","members":1,"startedAt":"2027-01-02T11:43:22.556151+00:00","endsAt":"2027-01-02T12:43:22.556151+00:00","closedAt":null,"needsReview":false,"commitment":null}
54	2027-01-02 11:43:00.433689+00	payout.sending	payout:claim-paid	{"id":"claim-paid","kind":"payout","asset":"NIM","to":"NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5","amount":"4","budget":"quests","status":"sending","needsReview":false,"reason":null,"txHash":"252b4fd3f2af82e1e27050623b30ee2dc1292a8cabe5d477635310b5f6dfffc7","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:42:59.106259+00:00"}
69	2027-01-02 11:43:06.763311+00	order.pending	order:abandoned	{"id":"abandoned","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:abandoned","status":"pending","createdAt":"2027-01-02T11:43:06.787182+00:00","expiresAt":"2027-01-02T12:13:06.787182+00:00","txHash":null,"paidBy":null,"paidAmount":null,"paidAt":null}
83	2027-01-02 11:43:15.832681+00	credit.booked	credit:ann	{"id":"ann","user":"ann","asset":"DIAMOND","amount":"100","createdAt":"2027-01-02T11:43:15.832681+00:00"}
88	2027-01-02 11:43:20.178212+00	receipt.booked	receipt:hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0	{"id":"hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0","asset":"USDC","amount":"9","from":"0x0000000000000000000000000000000000000000","txHash":"0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb","blockNumber":83,"outcome":"funding","user":null}
72	2027-01-02 11:43:08.151039+00	payout.paid	payout:quest~completed	{"id":"quest~completed","kind":"quest","asset":"NIM","to":"NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9","amount":"1","budget":"quests","status":"paid","needsReview":false,"reason":null,"txHash":"0f5f71f047ec513c25db243bde337182e996a08dce49c35a0b41fbae453a0df9","blockNumber":3034894,"fee":"0","createdAt":"2027-01-02T11:43:02.791026+00:00"}
73	2027-01-02 11:43:09.512481+00	order.missed	order:short	{"id":"short","outcome":"short","txHash":"0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46"}
74	2027-01-02 11:43:09.512481+00	order.paid	order:paid	{"id":"paid","asset":"NIM","amount":"2","from":null,"payTo":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","memo":"order:paid","status":"paid","createdAt":"2027-01-02T11:43:05.045194+00:00","expiresAt":"2027-01-02T12:13:05.045194+00:00","txHash":"6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511","paidBy":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","paidAmount":"2","paidAt":"2027-01-02T11:43:07.890000+00:00"}
75	2027-01-02 11:43:09.512481+00	receipt.booked	receipt:nim:6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511	{"id":"nim:6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511","asset":"NIM","amount":"2","from":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","txHash":"6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511","blockNumber":3034894,"outcome":"paid","user":null}
76	2027-01-02 11:43:09.512481+00	receipt.booked	receipt:nim:0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46	{"id":"nim:0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46","asset":"NIM","amount":"1","from":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","txHash":"0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46","blockNumber":3034894,"outcome":"short","user":null}
77	2027-01-02 11:43:09.512481+00	receipt.booked	receipt:nim:d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05	{"id":"nim:d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05","asset":"NIM","amount":"3","from":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","txHash":"d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05","blockNumber":3034894,"outcome":"unknown_memo","user":null}
78	2027-01-02 11:43:11.240745+00	payout.queued	payout:refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf	{"id":"refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf","kind":"refund","asset":"NIM","to":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","amount":"1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:11.240745+00:00"}
79	2027-01-02 11:43:12.43142+00	payout.sending	payout:refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf	{"id":"refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf","kind":"refund","asset":"NIM","to":"NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1","amount":"1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:11.240745+00:00"}
86	2027-01-02 11:43:17.142324+00	transfer.booked	transfer:gift	{"id":"gift","from":"ann","to":"bob","asset":"DIAMOND","amount":"7","createdAt":"2027-01-02T11:43:17.142324+00:00"}
93	2027-01-02 11:43:27.496397+00	game.scored	game:live~1	{"id":"run-1-ann","game":"live~1","user":"ann","score":30}
96	2027-01-02 11:43:29.942849+00	game.revealing	game:sealed~1	{"id":"sealed~1","room":"sealed","status":"revealing","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:24.367888+00:00","endsAt":"2027-01-02T12:43:24.367888+00:00","closedAt":null,"needsReview":false,"commitment":"4dc8f6f654ef59617e8a19b3caed0f69f96bc2521d2a834f344d6cde940908d4"}
97	2027-01-02 11:43:29.942849+00	game.revealed	game:sealed~1	{"id":"sealed~1","room":"sealed","status":"revealing","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:24.367888+00:00","endsAt":"2027-01-02T12:43:24.367888+00:00","closedAt":"2027-01-02T11:43:29.961699+00:00","needsReview":false,"commitment":"4dc8f6f654ef59617e8a19b3caed0f69f96bc2521d2a834f344d6cde940908d4","secret":["0901","0906","1304","0902","0406","1009"],"nonce":"23f26a6df9b67926bb6b85d9507f1ac1","board":[{"rank":1,"user":"bob","score":0}],"payouts":[{"user":"bob","amount":"1000"}]}
98	2027-01-02 11:43:29.942849+00	game.settling	game:sealed~1	{"id":"sealed~1","room":"sealed","status":"settling","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:24.367888+00:00","endsAt":"2027-01-02T12:43:24.367888+00:00","closedAt":"2027-01-02T11:43:29.961699+00:00","needsReview":false,"commitment":"4dc8f6f654ef59617e8a19b3caed0f69f96bc2521d2a834f344d6cde940908d4","secret":["0901","0906","1304","0902","0406","1009"],"nonce":"23f26a6df9b67926bb6b85d9507f1ac1"}
99	2027-01-02 11:43:29.942849+00	game.settled	game:sealed~1	{"id":"sealed~1","room":"sealed","status":"settled","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:24.367888+00:00","endsAt":"2027-01-02T12:43:24.367888+00:00","closedAt":"2027-01-02T11:43:29.961699+00:00","needsReview":false,"commitment":"4dc8f6f654ef59617e8a19b3caed0f69f96bc2521d2a834f344d6cde940908d4","secret":["0901","0906","1304","0902","0406","1009"],"nonce":"23f26a6df9b67926bb6b85d9507f1ac1","prizes":[{"user":"bob","amount":"1000"}]}
100	2027-01-02 11:43:30.795957+00	game.voided	game:split~1	{"id":"split~1","room":"split","status":"voided","asset":"DIAMOND","pool":"1000","members":2,"startedAt":"2027-01-02T11:43:26.296986+00:00","endsAt":"2027-01-03T11:43:26.296986+00:00","closedAt":"2027-01-02T11:43:30.821166+00:00","needsReview":false,"commitment":null,"prizes":[]}
101	2027-01-02 11:43:31.6836+00	room.edited	room:live	{"id":"live","status":"waiting","game":null,"settlement":"live","scoring":"external","asset":"DIAMOND","seedPool":"500","durationSeconds":3600}
102	2027-01-02 11:43:32.174143+00	game.open	game:live~2	{"id":"live~2","room":"live","status":"open","asset":"DIAMOND","pool":"500","members":1,"startedAt":"2027-01-02T11:43:32.355062+00:00","endsAt":"2027-01-02T12:43:32.355062+00:00","closedAt":null,"needsReview":false,"commitment":null}
103	2027-01-02 11:43:33.381575+00	game.open	game:sealed~2	{"id":"sealed~2","room":"sealed","status":"open","asset":"DIAMOND","pool":"1000","members":1,"startedAt":"2027-01-02T11:43:33.530165+00:00","endsAt":"2027-01-02T12:43:33.530165+00:00","closedAt":null,"needsReview":false,"commitment":"44a4e4ef3884b691318b081b5cc106523e9e84423a1785da7f82e73721459d80"}
104	2027-01-02 11:43:34.520872+00	game.gathering	game:split~2	{"id":"split~2","room":"split","status":"gathering","asset":"DIAMOND","pool":"1000","members":1,"startedAt":"2027-01-02T11:43:34.594057+00:00","endsAt":"2027-01-03T11:43:34.594057+00:00","closedAt":null,"needsReview":false,"commitment":null}
105	2027-01-02 11:43:35.238854+00	game.scored	game:live~2	{"id":"run-2-ann","game":"live~2","user":"ann","score":30}
106	2027-01-02 11:43:35.560335+00	game.scored	game:live~2	{"id":"run-2-bob","game":"live~2","user":"bob","score":20}
107	2027-01-02 11:43:36.159234+00	payout.queued	payout:withdrawal~78ae5aaea5a4a65daf30006beb437999	{"id":"withdrawal~78ae5aaea5a4a65daf30006beb437999","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"11","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:36.159234+00:00"}
188	2027-01-02 11:44:41.709051+00	alert.cleared	alert:books_differ	{"kind":"books_differ","subject":"unexplained:ETH","message":null}
108	2027-01-02 11:43:36.159234+00	withdrawal.requested	payout:withdrawal~78ae5aaea5a4a65daf30006beb437999	{"id":"withdrawal~78ae5aaea5a4a65daf30006beb437999","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"11","chainId":957,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:36.159234+00:00"}
109	2027-01-02 11:43:37.085391+00	payout.sending	payout:withdrawal~78ae5aaea5a4a65daf30006beb437999	{"id":"withdrawal~78ae5aaea5a4a65daf30006beb437999","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"11","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:36.159234+00:00"}
116	2027-01-02 11:43:38.53088+00	payout.held	payout:withdrawal~13af630d27fc92602bed9a26b2a5dcb4	{"id":"withdrawal~13af630d27fc92602bed9a26b2a5dcb4","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"104","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:38.530880+00:00"}
117	2027-01-02 11:43:38.53088+00	withdrawal.requested	payout:withdrawal~13af630d27fc92602bed9a26b2a5dcb4	{"id":"withdrawal~13af630d27fc92602bed9a26b2a5dcb4","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"104","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:38.530880+00:00"}
147	2027-01-02 11:44:03.735336+00	payout.paid	payout:conversion~sent	{"id":"conversion~sent","kind":"withdrawal","asset":"USDC","to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","amount":"5","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39","blockNumber":113,"fee":"0.000057088019181568","createdAt":"2027-01-02T11:43:57.087623+00:00"}
148	2027-01-02 11:44:03.735336+00	withdrawal.delivered	payout:conversion~sent	{"id":"conversion~sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","status":"delivered","needsReview":false,"txHash":"0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39","messageId":null,"deliveredAmount":"5","deliveryTxHash":null,"conversionId":"sent","createdAt":"2027-01-02T11:43:57.087623+00:00"}
149	2027-01-02 11:44:03.735336+00	conversion.sent	conversion:sent	{"id":"sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"sent","withdrawal":{"id":"conversion~sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","status":"delivered","needsReview":false,"txHash":"0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39","messageId":null,"deliveredAmount":"5","deliveryTxHash":null,"conversionId":"sent","createdAt":"2027-01-02T11:43:57.087623+00:00"},"createdAt":"2027-01-02T11:43:54.360501+00:00"}
161	2027-01-02 11:44:16.935378+00	alert.raised	alert:top_up_stopped	{"kind":"top_up_stopped","subject":"appchain","message":"1 top-ups ended unpaid and stop their addresses. The first is gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1 (failed): retry it, or POST /v1/gas/addresses/0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9/resume"}
162	2027-01-02 11:44:17.458661+00	alert.cleared	alert:top_up_stopped	{"kind":"top_up_stopped","subject":"appchain","message":null}
168	2027-01-02 11:44:23.517907+00	alert.raised	alert:unexplained_outflow	{"kind":"unexplained_outflow","subject":"ETH","message":"0.0062267 ETH left for no known reason"}
169	2027-01-02 11:44:23.517907+00	alert.raised	alert:unexplained_outflow	{"kind":"unexplained_outflow","subject":"USDT","message":"7 USDT left for no known reason"}
110	2027-01-02 11:43:36.97135+00	payout.held	payout:withdrawal~9875b168b8597cd136fcb62069453c5d	{"id":"withdrawal~9875b168b8597cd136fcb62069453c5d","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"102","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:36.971350+00:00"}
111	2027-01-02 11:43:36.97135+00	withdrawal.requested	payout:withdrawal~9875b168b8597cd136fcb62069453c5d	{"id":"withdrawal~9875b168b8597cd136fcb62069453c5d","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"102","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:36.971350+00:00"}
112	2027-01-02 11:43:37.404758+00	payout.cancelled	payout:withdrawal~9875b168b8597cd136fcb62069453c5d	{"id":"withdrawal~9875b168b8597cd136fcb62069453c5d","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"102","budget":null,"status":"cancelled","needsReview":false,"reason":"before the upgrade","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:36.971350+00:00"}
113	2027-01-02 11:43:37.404758+00	withdrawal.failed	payout:withdrawal~9875b168b8597cd136fcb62069453c5d	{"id":"withdrawal~9875b168b8597cd136fcb62069453c5d","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"102","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"failed","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:36.971350+00:00"}
126	2027-01-02 11:43:44.44676+00	payout.queued	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"13","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:44.446760+00:00"}
127	2027-01-02 11:43:44.44676+00	withdrawal.requested	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"13","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:44.446760+00:00"}
128	2027-01-02 11:43:45.982344+00	payout.sending	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"13","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:44.446760+00:00"}
129	2027-01-02 11:43:48.845537+00	payout.paid	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"13","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0","blockNumber":102,"fee":"0.000105332151783412","createdAt":"2027-01-02T11:43:44.446760+00:00"}
130	2027-01-02 11:43:48.845537+00	withdrawal.sent	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"13","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"sent","needsReview":false,"txHash":"0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0","messageId":"0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000002","deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:44.446760+00:00"}
132	2027-01-02 11:43:51.393614+00	payout.queued	payout:withdrawal~d05be2e1f1586003325099bd0d28059f	{"id":"withdrawal~d05be2e1f1586003325099bd0d28059f","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"14","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:51.393614+00:00"}
133	2027-01-02 11:43:51.393614+00	withdrawal.requested	payout:withdrawal~d05be2e1f1586003325099bd0d28059f	{"id":"withdrawal~d05be2e1f1586003325099bd0d28059f","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"14","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:51.393614+00:00"}
134	2027-01-02 11:43:52.561329+00	conversion.reserved	conversion:reserved	{"id":"reserved","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"reserved","withdrawal":null,"createdAt":"2027-01-02T11:43:52.561329+00:00"}
136	2027-01-02 11:43:53.234411+00	payout.sending	payout:withdrawal~d05be2e1f1586003325099bd0d28059f	{"id":"withdrawal~d05be2e1f1586003325099bd0d28059f","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"14","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:51.393614+00:00"}
138	2027-01-02 11:43:54.360501+00	conversion.reserved	conversion:sent	{"id":"sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"reserved","withdrawal":null,"createdAt":"2027-01-02T11:43:54.360501+00:00"}
139	2027-01-02 11:43:55.182407+00	conversion.reserved	conversion:completed	{"id":"completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"reserved","withdrawal":null,"createdAt":"2027-01-02T11:43:55.182407+00:00"}
163	2027-01-02 11:44:17.491562+00	payout.queued	payout:gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2	{"id":"gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2","kind":"top_up","asset":"ETH","to":"0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9","amount":"0.000005","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:17.491562+00:00"}
172	2027-01-02 11:44:28.335688+00	alert.raised	alert:books_differ	{"kind":"books_differ","subject":"unexplained:ETH","message":"0.0062267 ETH left a wallet for no known reason"}
173	2027-01-02 11:44:28.335688+00	alert.raised	alert:books_differ	{"kind":"books_differ","subject":"unexplained:USDT","message":"7 USDT left a wallet for no known reason"}
114	2027-01-02 11:43:37.821021+00	payout.held	payout:withdrawal~033ab9f60e7c75809ac64b30a81ed6b2	{"id":"withdrawal~033ab9f60e7c75809ac64b30a81ed6b2","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"103","budget":null,"status":"held","needsReview":false,"reason":"approval","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:37.821021+00:00"}
115	2027-01-02 11:43:37.821021+00	withdrawal.requested	payout:withdrawal~033ab9f60e7c75809ac64b30a81ed6b2	{"id":"withdrawal~033ab9f60e7c75809ac64b30a81ed6b2","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"103","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:37.821021+00:00"}
123	2027-01-02 11:43:42.725892+00	payout.paid	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"12","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840","blockNumber":93,"fee":"0.000139508666429716","createdAt":"2027-01-02T11:43:39.121745+00:00"}
124	2027-01-02 11:43:42.725892+00	withdrawal.sent	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"12","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"sent","needsReview":false,"txHash":"0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840","messageId":"0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000001","deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:39.121745+00:00"}
131	2027-01-02 11:43:50.239938+00	withdrawal.partially_delivered	payout:withdrawal~dd8b7739c8c16befd7110aaad3cfe809	{"id":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"13","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"partially_delivered","needsReview":false,"txHash":"0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0","messageId":"0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000002","deliveredAmount":"4","deliveryTxHash":"0x82fb10878c921bd0bdeed2c900bf488b456e39a43f5753333285a59c837ab5ea","conversionId":null,"createdAt":"2027-01-02T11:43:44.446760+00:00"}
145	2027-01-02 11:44:01.930126+00	payout.paid	payout:withdrawal~d05be2e1f1586003325099bd0d28059f	{"id":"withdrawal~d05be2e1f1586003325099bd0d28059f","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"14","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c","blockNumber":109,"fee":"0.000105332059933908","createdAt":"2027-01-02T11:43:51.393614+00:00"}
146	2027-01-02 11:44:01.930126+00	withdrawal.sent	payout:withdrawal~d05be2e1f1586003325099bd0d28059f	{"id":"withdrawal~d05be2e1f1586003325099bd0d28059f","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"14","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"sent","needsReview":false,"txHash":"0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c","messageId":"0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000003","deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:51.393614+00:00"}
167	2027-01-02 11:44:22.892275+00	payout.paid	payout:gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2	{"id":"gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2","kind":"top_up","asset":"ETH","to":"0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9","amount":"0.000005","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x73ed8dd51829b77e7da6cd68543b10b0e72e9257f3dfd8e0600cc650ad12195a","blockNumber":140,"fee":"0.000045343000589459","createdAt":"2027-01-02T11:44:17.491562+00:00"}
118	2027-01-02 11:43:39.121745+00	payout.queued	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"12","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:39.121745+00:00"}
119	2027-01-02 11:43:39.121745+00	withdrawal.requested	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"12","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:39.121745+00:00"}
157	2027-01-02 11:44:10.090342+00	conversion.completed	conversion:completed	{"id":"completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"completed","withdrawal":{"id":"conversion~completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","status":"delivered","needsReview":false,"txHash":"0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98","messageId":null,"deliveredAmount":"5","deliveryTxHash":null,"conversionId":"completed","createdAt":"2027-01-02T11:44:04.534317+00:00"},"createdAt":"2027-01-02T11:43:55.182407+00:00"}
171	2027-01-02 11:44:26.543913+00	alert.cleared	alert:wallet_paused	{"kind":"wallet_paused","subject":"plain","message":null}
120	2027-01-02 11:43:40.102508+00	payout.sending	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"12","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:39.121745+00:00"}
121	2027-01-02 11:43:41.477893+00	payout.paid	payout:withdrawal~78ae5aaea5a4a65daf30006beb437999	{"id":"withdrawal~78ae5aaea5a4a65daf30006beb437999","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"11","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56","blockNumber":90,"fee":"0.000039988284954488","createdAt":"2027-01-02T11:43:36.159234+00:00"}
122	2027-01-02 11:43:41.477893+00	withdrawal.delivered	payout:withdrawal~78ae5aaea5a4a65daf30006beb437999	{"id":"withdrawal~78ae5aaea5a4a65daf30006beb437999","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"11","chainId":957,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"delivered","needsReview":false,"txHash":"0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56","messageId":null,"deliveredAmount":"11","deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:43:36.159234+00:00"}
125	2027-01-02 11:43:43.429137+00	withdrawal.delivered	payout:withdrawal~f8da546fd7406df32992202467d5fbe9	{"id":"withdrawal~f8da546fd7406df32992202467d5fbe9","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"12","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"delivered","needsReview":false,"txHash":"0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840","messageId":"0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000001","deliveredAmount":"12","deliveryTxHash":"0xa6b58efe4e94db18a73d20be38e55350adc10f81d52606ebf898c707d2c877fc","conversionId":null,"createdAt":"2027-01-02T11:43:39.121745+00:00"}
140	2027-01-02 11:43:56.190007+00	conversion.reserved	conversion:cancelled	{"id":"cancelled","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"reserved","withdrawal":null,"createdAt":"2027-01-02T11:43:56.190007+00:00"}
150	2027-01-02 11:44:04.534317+00	payout.queued	payout:conversion~completed	{"id":"conversion~completed","kind":"withdrawal","asset":"USDC","to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","amount":"5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:04.534317+00:00"}
151	2027-01-02 11:44:04.534317+00	withdrawal.requested	payout:conversion~completed	{"id":"conversion~completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"completed","createdAt":"2027-01-02T11:44:04.534317+00:00"}
152	2027-01-02 11:44:04.534317+00	conversion.sending	conversion:completed	{"id":"completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"sending","withdrawal":{"id":"conversion~completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"completed","createdAt":"2027-01-02T11:44:04.534317+00:00"},"createdAt":"2027-01-02T11:43:55.182407+00:00"}
153	2027-01-02 11:44:05.986057+00	payout.sending	payout:conversion~completed	{"id":"conversion~completed","kind":"withdrawal","asset":"USDC","to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","amount":"5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:04.534317+00:00"}
170	2027-01-02 11:44:24.328884+00	wallet.resumed	wallet:plain	{"wallet":"plain"}
135	2027-01-02 11:43:52.561557+00	alert.raised	alert:delivery_partial	{"kind":"delivery_partial","subject":"withdrawal~dd8b7739c8c16befd7110aaad3cfe809","message":"the vault still owes 9 USDC. Once its limit refills, anyone can call unlockPendingFor(0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C, 0x5FC8d32690cc91D4c39d9d3abcBD16989F875707) on 0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0, chain 8453"}
141	2027-01-02 11:43:57.087623+00	payout.queued	payout:conversion~sent	{"id":"conversion~sent","kind":"withdrawal","asset":"USDC","to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","amount":"5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:57.087623+00:00"}
142	2027-01-02 11:43:57.087623+00	withdrawal.requested	payout:conversion~sent	{"id":"conversion~sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"sent","createdAt":"2027-01-02T11:43:57.087623+00:00"}
143	2027-01-02 11:43:57.087623+00	conversion.sending	conversion:sent	{"id":"sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"sending","withdrawal":{"id":"conversion~sent","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"sent","createdAt":"2027-01-02T11:43:57.087623+00:00"},"createdAt":"2027-01-02T11:43:54.360501+00:00"}
144	2027-01-02 11:43:59.417398+00	payout.sending	payout:conversion~sent	{"id":"conversion~sent","kind":"withdrawal","asset":"USDC","to":"0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6","amount":"5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:57.087623+00:00"}
164	2027-01-02 11:44:18.653553+00	payout.sending	payout:gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2	{"id":"gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2","kind":"top_up","asset":"ETH","to":"0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9","amount":"0.000005","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x73ed8dd51829b77e7da6cd68543b10b0e72e9257f3dfd8e0600cc650ad12195a","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:17.491562+00:00"}
165	2027-01-02 11:44:19.39869+00	wallet.paused	wallet:plain	{"wallet":"plain","reason":"the chain shows nonce 1 used, but not by us: a restored backup, a leaked key or a second deployment"}
175	2027-01-02 11:44:29.234849+00	alert.cleared	alert:unexplained_outflow	{"kind":"unexplained_outflow","subject":"ETH","message":null}
137	2027-01-02 11:43:53.585815+00	conversion.reserved	conversion:sending	{"id":"sending","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"reserved","withdrawal":null,"createdAt":"2027-01-02T11:43:53.585815+00:00"}
154	2027-01-02 11:44:08.888189+00	payout.paid	payout:conversion~completed	{"id":"conversion~completed","kind":"withdrawal","asset":"USDC","to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","amount":"5","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98","blockNumber":122,"fee":"0.00005708800599424","createdAt":"2027-01-02T11:44:04.534317+00:00"}
155	2027-01-02 11:44:08.888189+00	withdrawal.delivered	payout:conversion~completed	{"id":"conversion~completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","status":"delivered","needsReview":false,"txHash":"0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98","messageId":null,"deliveredAmount":"5","deliveryTxHash":null,"conversionId":"completed","createdAt":"2027-01-02T11:44:04.534317+00:00"}
156	2027-01-02 11:44:08.888189+00	conversion.sent	conversion:completed	{"id":"completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"sent","withdrawal":{"id":"conversion~completed","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":957,"to":"0x12439EAC6268083d8175c7cf14eA48823c7BCa6B","status":"delivered","needsReview":false,"txHash":"0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98","messageId":null,"deliveredAmount":"5","deliveryTxHash":null,"conversionId":"completed","createdAt":"2027-01-02T11:44:04.534317+00:00"},"createdAt":"2027-01-02T11:43:55.182407+00:00"}
158	2027-01-02 11:44:10.629131+00	conversion.cancelled	conversion:cancelled	{"id":"cancelled","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"cancelled","withdrawal":null,"createdAt":"2027-01-02T11:43:56.190007+00:00"}
159	2027-01-02 11:44:12.465911+00	payout.queued	payout:gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1	{"id":"gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1","kind":"top_up","asset":"ETH","to":"0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9","amount":"0.000005","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:12.465911+00:00"}
160	2027-01-02 11:44:16.324959+00	payout.failed	payout:gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1	{"id":"gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1","kind":"top_up","asset":"ETH","to":"0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9","amount":"0.000005","budget":null,"status":"failed","needsReview":false,"reason":"simulation failed: execution reverted: coin refused","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:12.465911+00:00"}
166	2027-01-02 11:44:20.703374+00	alert.raised	alert:wallet_paused	{"kind":"wallet_paused","subject":"plain","message":"the chain shows nonce 1 used, but not by us: a restored backup, a leaked key or a second deployment"}
174	2027-01-02 11:44:29.212128+00	correction.booked	correction:fee	{"id":"fee","from":"house","to":"unexplained","asset":"ETH","amount":"0.0062267"}
176	2027-01-02 11:44:29.898217+00	payout.queued	payout:in-review	{"id":"in-review","kind":"payout","asset":"USDT","to":"0x9507841B69651634e782248101722A31E08ab54A","amount":"7","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:29.898217+00:00"}
177	2027-01-02 11:44:30.796435+00	payout.held	payout:in-review	{"id":"in-review","kind":"payout","asset":"USDT","to":"0x9507841B69651634e782248101722A31E08ab54A","amount":"7","budget":null,"status":"held","needsReview":true,"reason":"transaction 0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6, which is not ours, may already have paid it","txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:29.898217+00:00"}
178	2027-01-02 11:44:32.141519+00	payout.queued	payout:sweep~spare	{"id":"sweep~spare","kind":"sweep","asset":"USDC","to":"0x5535B88B513D64Fd7AF5B2C34E34Db97aB659925","amount":"50","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:32.141519+00:00"}
179	2027-01-02 11:44:32.086522+00	alert.raised	alert:needs_review	{"kind":"needs_review","subject":"payouts","message":"1 need review"}
180	2027-01-02 11:44:33.911063+00	payout.sending	payout:sweep~spare	{"id":"sweep~spare","kind":"sweep","asset":"USDC","to":"0x5535B88B513D64Fd7AF5B2C34E34Db97aB659925","amount":"50","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x528dc366f809c0450343ad84584d0d488276b8c623c77f038b682e2865b2de31","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:32.141519+00:00"}
181	2027-01-02 11:44:38.305391+00	payout.paid	payout:sweep~spare	{"id":"sweep~spare","kind":"sweep","asset":"USDC","to":"0x5535B88B513D64Fd7AF5B2C34E34Db97aB659925","amount":"50","budget":null,"status":"paid","needsReview":false,"reason":null,"txHash":"0x528dc366f809c0450343ad84584d0d488276b8c623c77f038b682e2865b2de31","blockNumber":150,"fee":"0.0000571000003997","createdAt":"2027-01-02T11:44:32.141519+00:00"}
182	2027-01-02 11:44:40.01753+00	payout.queued	payout:mined-1	{"id":"mined-1","kind":"payout","asset":"USDC","to":"0x70954CDfb6efCcD675F3f1c52F033f14113Fb7B6","amount":"0.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
183	2027-01-02 11:44:40.01753+00	payout.queued	payout:mined-2	{"id":"mined-2","kind":"payout","asset":"USDC","to":"0x944BBc4385cEcb0fe08920A40bf4801D1b002F0d","amount":"0.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
184	2027-01-02 11:44:40.01753+00	payout.queued	payout:mined-3	{"id":"mined-3","kind":"payout","asset":"USDC","to":"0x4384d500C28906B6E8930b2AcfA75299B3438e33","amount":"0.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
185	2027-01-02 11:44:41.19529+00	payout.sending	payout:mined-1	{"id":"mined-1","kind":"payout","asset":"USDC","to":"0x70954CDfb6efCcD675F3f1c52F033f14113Fb7B6","amount":"0.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
186	2027-01-02 11:44:41.19529+00	payout.sending	payout:mined-2	{"id":"mined-2","kind":"payout","asset":"USDC","to":"0x944BBc4385cEcb0fe08920A40bf4801D1b002F0d","amount":"0.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
187	2027-01-02 11:44:41.19529+00	payout.sending	payout:mined-3	{"id":"mined-3","kind":"payout","asset":"USDC","to":"0x4384d500C28906B6E8930b2AcfA75299B3438e33","amount":"0.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:40.017530+00:00"}
189	2027-01-02 11:44:41.937055+00	payout.queued	payout:mined-USDT	{"id":"mined-USDT","kind":"payout","asset":"USDT","to":"0x03477d75740866EF54A424F1cC0884410417b630","amount":"2.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:41.937055+00:00"}
190	2027-01-02 11:44:43.115802+00	payout.sending	payout:mined-USDT	{"id":"mined-USDT","kind":"payout","asset":"USDT","to":"0x03477d75740866EF54A424F1cC0884410417b630","amount":"2.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xef75f2254c15af71fa94dbfbcc1903b3ff00c179a3771d189fa6273a0d7e79d2","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:41.937055+00:00"}
202	2027-01-02 11:44:55.646625+00	payout.queued	payout:signed-1	{"id":"signed-1","kind":"payout","asset":"ETH","to":"0xC04459d127F1b8b7AAc3644f88Bc4F5FD5efd44f","amount":"0.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
203	2027-01-02 11:44:55.646625+00	payout.queued	payout:signed-2	{"id":"signed-2","kind":"payout","asset":"ETH","to":"0xd941B566DA1efb51A9ABCe9C818aC182129Ee37f","amount":"0.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
204	2027-01-02 11:44:55.646625+00	payout.queued	payout:signed-3	{"id":"signed-3","kind":"payout","asset":"ETH","to":"0xde2120523a5E9e5a8c84A82a1D9a65cCf56C1447","amount":"0.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
205	2027-01-02 11:44:57.213445+00	payout.sending	payout:signed-1	{"id":"signed-1","kind":"payout","asset":"ETH","to":"0xC04459d127F1b8b7AAc3644f88Bc4F5FD5efd44f","amount":"0.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
206	2027-01-02 11:44:57.213445+00	payout.sending	payout:signed-2	{"id":"signed-2","kind":"payout","asset":"ETH","to":"0xd941B566DA1efb51A9ABCe9C818aC182129Ee37f","amount":"0.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
207	2027-01-02 11:44:57.213445+00	payout.sending	payout:signed-3	{"id":"signed-3","kind":"payout","asset":"ETH","to":"0xde2120523a5E9e5a8c84A82a1D9a65cCf56C1447","amount":"0.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:55.646625+00:00"}
221	2027-01-02 11:45:08.454891+00	payout.sending	payout:gas~957:0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef:1	{"id":"gas~957:0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef:1","kind":"top_up","asset":"ETH","to":"0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef","amount":"0.000005","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x3f0542d11c8d88ec1604285859bcff295eab6892ba74d098bba16e02fe69c177","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:07.035982+00:00"}
227	2027-01-02 11:45:15.388344+00	payout.sending	payout:lost-NIM	{"id":"lost-NIM","kind":"payout","asset":"NIM","to":"NQ75 520K G924 YG0B KGRC CLHN 47KP RS45 AHH7","amount":"2.5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0235ecf52c56a05a7ca80eff29df23929caed500f64d1b7df57f2e139e03dfdb","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:14.229468+00:00"}
229	2027-01-02 11:45:17.878139+00	alert.raised	alert:wallet_paused	{"kind":"wallet_paused","subject":"plain","message":"admin: before the upgrade"}
191	2027-01-02 11:44:44.130014+00	payout.queued	payout:withdrawal~14a864c9e295cea094198bdd96c008b0	{"id":"withdrawal~14a864c9e295cea094198bdd96c008b0","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"15","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:44.130014+00:00"}
192	2027-01-02 11:44:44.130014+00	withdrawal.requested	payout:withdrawal~14a864c9e295cea094198bdd96c008b0	{"id":"withdrawal~14a864c9e295cea094198bdd96c008b0","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"15","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:44:44.130014+00:00"}
195	2027-01-02 11:44:48.172699+00	payout.sending	payout:bumped	{"id":"bumped","kind":"payout","asset":"USDT","to":"0xEA935378cA14a66dD6f7749B5579dc1b284E8D44","amount":"2.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x7393a58682b1840dae8762bc8e40bd3a9713a966f0380faa69f1c09472d047a1","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:47.141206+00:00"}
208	2027-01-02 11:44:58.299664+00	payout.queued	payout:withdrawal~bab22a345bd3c152ee5bac9907a93715	{"id":"withdrawal~bab22a345bd3c152ee5bac9907a93715","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"16","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:58.299664+00:00"}
209	2027-01-02 11:44:58.299664+00	withdrawal.requested	payout:withdrawal~bab22a345bd3c152ee5bac9907a93715	{"id":"withdrawal~bab22a345bd3c152ee5bac9907a93715","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"16","chainId":8453,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:44:58.299664+00:00"}
213	2027-01-02 11:45:04.969239+00	payout.sending	payout:withdrawal~56585d6e4f16b4d622eac5c185810a71	{"id":"withdrawal~56585d6e4f16b4d622eac5c185810a71","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"17","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x2f8ef745385f5754ce997cea70f624b461bb9664d45dc9dd2f0d80d9816bab33","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:02.748550+00:00"}
224	2027-01-02 11:45:12.477838+00	payout.queued	payout:signed-NIM	{"id":"signed-NIM","kind":"payout","asset":"NIM","to":"NQ40 V154 BKER R5D1 0HHY QNFE 84DJ MXSB V4Y7","amount":"2.5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:12.477838+00:00"}
193	2027-01-02 11:44:45.803081+00	payout.sending	payout:withdrawal~14a864c9e295cea094198bdd96c008b0	{"id":"withdrawal~14a864c9e295cea094198bdd96c008b0","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"15","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x1995866485a2a658a214cbaeaa2d3ea1f1b9ee853d94776adf085a68edaf4865","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:44.130014+00:00"}
194	2027-01-02 11:44:47.141206+00	payout.queued	payout:bumped	{"id":"bumped","kind":"payout","asset":"USDT","to":"0xEA935378cA14a66dD6f7749B5579dc1b284E8D44","amount":"2.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:47.141206+00:00"}
199	2027-01-02 11:44:52.032404+00	payout.sending	payout:cancelling-1	{"id":"cancelling-1","kind":"payout","asset":"USDC","to":"0x394350321A352e600Eb8d2c804B1168f6c695a2C","amount":"0.1","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
200	2027-01-02 11:44:52.032404+00	payout.sending	payout:cancelling-2	{"id":"cancelling-2","kind":"payout","asset":"USDC","to":"0xF9E3e538835Cc64F15cb02e81BB47D3468202E00","amount":"0.2","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
201	2027-01-02 11:44:52.032404+00	payout.sending	payout:cancelling-3	{"id":"cancelling-3","kind":"payout","asset":"USDC","to":"0x8Eed7C5f0097F30e4f0182F361b3e637A795599B","amount":"0.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
217	2027-01-02 11:45:07.199799+00	payout.queued	payout:lost-USDT	{"id":"lost-USDT","kind":"payout","asset":"USDT","to":"0x48Af5976C879a313FdfB46648dDbD64f1B4D41b5","amount":"2.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:07.199799+00:00"}
218	2027-01-02 11:45:07.035982+00	payout.queued	payout:gas~957:0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef:1	{"id":"gas~957:0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef:1","kind":"top_up","asset":"ETH","to":"0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef","amount":"0.000005","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:07.035982+00:00"}
226	2027-01-02 11:45:14.229468+00	payout.queued	payout:lost-NIM	{"id":"lost-NIM","kind":"payout","asset":"NIM","to":"NQ75 520K G924 YG0B KGRC CLHN 47KP RS45 AHH7","amount":"2.5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:14.229468+00:00"}
196	2027-01-02 11:44:51.388822+00	payout.queued	payout:cancelling-1	{"id":"cancelling-1","kind":"payout","asset":"USDC","to":"0x394350321A352e600Eb8d2c804B1168f6c695a2C","amount":"0.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
197	2027-01-02 11:44:51.388822+00	payout.queued	payout:cancelling-2	{"id":"cancelling-2","kind":"payout","asset":"USDC","to":"0xF9E3e538835Cc64F15cb02e81BB47D3468202E00","amount":"0.2","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
198	2027-01-02 11:44:51.388822+00	payout.queued	payout:cancelling-3	{"id":"cancelling-3","kind":"payout","asset":"USDC","to":"0x8Eed7C5f0097F30e4f0182F361b3e637A795599B","amount":"0.3","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:51.388822+00:00"}
211	2027-01-02 11:45:02.74855+00	payout.queued	payout:withdrawal~56585d6e4f16b4d622eac5c185810a71	{"id":"withdrawal~56585d6e4f16b4d622eac5c185810a71","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"17","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:02.748550+00:00"}
212	2027-01-02 11:45:02.74855+00	withdrawal.requested	payout:withdrawal~56585d6e4f16b4d622eac5c185810a71	{"id":"withdrawal~56585d6e4f16b4d622eac5c185810a71","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"17","chainId":957,"to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":null,"createdAt":"2027-01-02T11:45:02.748550+00:00"}
214	2027-01-02 11:45:05.683141+00	payout.queued	payout:conversion~sending	{"id":"conversion~sending","kind":"withdrawal","asset":"USDC","to":"0x66B9668024828078c406d5D55fA09A98f66cF686","amount":"5","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:05.683141+00:00"}
215	2027-01-02 11:45:05.683141+00	withdrawal.requested	payout:conversion~sending	{"id":"conversion~sending","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":8453,"to":"0x66B9668024828078c406d5D55fA09A98f66cF686","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"sending","createdAt":"2027-01-02T11:45:05.683141+00:00"}
216	2027-01-02 11:45:05.683141+00	conversion.sending	conversion:sending	{"id":"sending","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","status":"sending","withdrawal":{"id":"conversion~sending","user":"0x663d48ec7cb453bb56f5cbf097271a31abafc90c","asset":"USDC","amount":"5","chainId":8453,"to":"0x66B9668024828078c406d5D55fA09A98f66cF686","status":"requested","needsReview":false,"txHash":null,"messageId":null,"deliveredAmount":null,"deliveryTxHash":null,"conversionId":"sending","createdAt":"2027-01-02T11:45:05.683141+00:00"},"createdAt":"2027-01-02T11:43:53.585815+00:00"}
210	2027-01-02 11:45:01.100411+00	payout.sending	payout:withdrawal~bab22a345bd3c152ee5bac9907a93715	{"id":"withdrawal~bab22a345bd3c152ee5bac9907a93715","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"16","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x1f856b4c7264b4d5eb18216782c2ed460abe65780305f73afcacb1f24ee9ca68","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:44:58.299664+00:00"}
219	2027-01-02 11:45:07.140414+00	payout.sending	payout:conversion~sending	{"id":"conversion~sending","kind":"withdrawal","asset":"USDC","to":"0x66B9668024828078c406d5D55fA09A98f66cF686","amount":"5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0xb3826bf1856015cf67a621c15d16a87a77c6231f6c6bc0d2c4df899a182fae38","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:05.683141+00:00"}
222	2027-01-02 11:45:10.041652+00	payout.queued	payout:mined-NIM	{"id":"mined-NIM","kind":"payout","asset":"NIM","to":"NQ36 RX5F QAYT PV7F 604X LLT9 01LC R2UG HUFK","amount":"2.4","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:10.041652+00:00"}
225	2027-01-02 11:45:13.693614+00	payout.sending	payout:signed-NIM	{"id":"signed-NIM","kind":"payout","asset":"NIM","to":"NQ40 V154 BKER R5D1 0HHY QNFE 84DJ MXSB V4Y7","amount":"2.5","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"77aba3cfa578eb4811505a79c3901ade5b1a98cc11666bc5f635b7358714c145","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:12.477838+00:00"}
228	2027-01-02 11:45:16.036394+00	wallet.paused	wallet:plain	{"wallet":"plain","reason":"admin: before the upgrade"}
220	2027-01-02 11:45:08.201862+00	payout.sending	payout:lost-USDT	{"id":"lost-USDT","kind":"payout","asset":"USDT","to":"0x48Af5976C879a313FdfB46648dDbD64f1B4D41b5","amount":"2.3","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"0x53dc945e3ca94a3b60ec20bea417a5745438465485bb8fe19b7c0b596131e70a","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:07.199799+00:00"}
223	2027-01-02 11:45:11.345351+00	payout.sending	payout:mined-NIM	{"id":"mined-NIM","kind":"payout","asset":"NIM","to":"NQ36 RX5F QAYT PV7F 604X LLT9 01LC R2UG HUFK","amount":"2.4","budget":null,"status":"sending","needsReview":false,"reason":null,"txHash":"3427bec70f17d1115452c04c1d09d4e7343e0b4f9ed9f2df363fb0adb054b85e","blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:10.041652+00:00"}
230	2027-01-02 11:45:27.599335+00	payout.queued	payout:queued-USDC	{"id":"queued-USDC","kind":"payout","asset":"USDC","to":"0x214a5D1eb6F5345A39252ff1B3B976447D74d0Db","amount":"3.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:27.599335+00:00"}
231	2027-01-02 11:45:27.77772+00	payout.queued	payout:queued-USDT	{"id":"queued-USDT","kind":"payout","asset":"USDT","to":"0x99caDb05041094276028f8293264F23bFb4cF077","amount":"3.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:27.777720+00:00"}
232	2027-01-02 11:45:27.845465+00	payout.queued	payout:queued-NIM	{"id":"queued-NIM","kind":"payout","asset":"NIM","to":"NQ73 7CCD 4M2Y GS2U 2BL9 TS30 0HJE 6LKF VAG1","amount":"3.1","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:45:27.845465+00:00"}
233	2027-01-02 11:45:27.936555+00	payout.queued	payout:withdrawal~13af630d27fc92602bed9a26b2a5dcb4	{"id":"withdrawal~13af630d27fc92602bed9a26b2a5dcb4","kind":"withdrawal","asset":"USDC","to":"0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C","amount":"104","budget":null,"status":"queued","needsReview":false,"reason":null,"txHash":null,"blockNumber":null,"fee":"0","createdAt":"2027-01-02T11:43:38.530880+00:00"}
\.


COPY public.foreign_transfers (wallet, tx_hash, "position", block, asset, recipient, amount, names, cleared, payout) FROM stdin;
plain	0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6	0	139	\N	\N	0	\N	f	\N
plain	0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6	1	139	USDT	0x9507841B69651634e782248101722A31E08ab54A	7000000	\N	f	35
\.


COPY public.game_joins (id, room, user_id, game) FROM stdin;
live-1-ann	live	ann	live~1
live-1-bob	live	bob	live~1
sealed-1-ann	sealed	ann	sealed~1
sealed-1-bob	sealed	bob	sealed~1
split-1-ann	split	ann	split~1
split-1-bob	split	bob	split~1
live-2-ann	live	ann	live~2
live-2-bob	live	bob	live~2
sealed-2-ann	sealed	ann	sealed~2
sealed-2-bob	sealed	bob	sealed~2
split-2-ann	split	ann	split~2
split-2-bob	split	bob	split~2
\.


COPY public.game_members (game, user_id, best, reached) FROM stdin;
sealed~1	ann	\N	\N
split~1	ann	\N	\N
split~1	bob	\N	\N
live~1	ann	30	0
live~1	bob	20	1
sealed~1	bob	0	0
sealed~2	ann	\N	\N
split~2	ann	\N	\N
split~2	bob	\N	\N
live~2	ann	30	0
live~2	bob	20	1
sealed~2	bob	0	0
\.


COPY public.game_plays (kind, id, game, user_id, codes, score) FROM stdin;
score	run-1-ann	live~1	ann	\N	30
score	run-1-bob	live~1	bob	\N	20
guess	guess-1	sealed~1	bob	["0000", "0100", "0200", "0300", "0400", "0500"]	0
score	run-2-ann	live~2	ann	\N	30
score	run-2-bob	live~2	bob	\N	20
guess	guess-2	sealed~2	bob	["0000", "0100", "0200", "0300", "0400", "0500"]	0
\.


COPY public.game_prizes (game, rank, user_id, amount) FROM stdin;
live~1	1	ann	1000
sealed~1	1	bob	1000
\.


COPY public.games (seq, id, room, terms, secret, nonce, started_at, status, ends_at, pool, members, plays, closed_at, needs_review) FROM stdin;
2	sealed~1	sealed	{"asset": "DIAMOND", "codes": null, "scoring": "linear", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "sealed", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	{0901,0906,1304,0902,0406,1009}	23f26a6df9b67926bb6b85d9507f1ac1	2027-01-02 11:43:24.367888+00	settled	2027-01-02 12:43:24.367888+00	1000	2	1	2027-01-02 11:43:29.961699+00	f
3	split~1	split	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "10", "seed_pool": "1000", "settlement": "live_split", "gather_seconds": 86400, "start_threshold": 3, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	\N	\N	2027-01-02 11:43:26.296986+00	voided	2027-01-03 11:43:26.296986+00	1000	2	0	2027-01-02 11:43:30.821166+00	f
6	split~2	split	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "10", "seed_pool": "1000", "settlement": "live_split", "gather_seconds": 86400, "start_threshold": 3, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	\N	\N	2027-01-02 11:43:34.594057+00	gathering	2027-01-03 11:43:34.594057+00	1000	2	0	\N	f
1	live~1	live	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "live", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	\N	\N	2027-01-02 11:43:22.556151+00	settled	2027-01-02 12:43:22.556151+00	1000	2	2	2027-01-02 11:43:29.006433+00	f
4	live~2	live	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "500", "settlement": "live", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	\N	\N	2027-01-02 11:43:32.355062+00	open	2027-01-02 12:43:32.355062+00	500	2	2	\N	f
5	sealed~2	sealed	{"asset": "DIAMOND", "codes": null, "scoring": "linear", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "sealed", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	{0103,0708,0505,0809,1403,0506}	660965c3c6991bc179106b72821e59fc	2027-01-02 11:43:33.530165+00	open	2027-01-02 12:43:33.530165+00	1000	2	1	\N	f
\.


COPY public.gas_addresses (seq, chain, address, user_id) FROM stdin;
1	evm:957	0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9	ann
2	evm:957	0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef	bob
\.


COPY public.gas_pardons (payout) FROM stdin;
33
\.


COPY public.ip_hash_key (key) FROM stdin;
\\x9192419438194b8882c356ddbf4f031035cd157024ca4483b3390ce6ae0f3f21
\.


COPY public.journal (id, at, kind, ref, debit, credit, asset, amount, block, user_id, from_reserve, usd_rate) FROM stdin;
1	2027-01-02 11:42:31.992447+00	opening	wallet:hot/ETH	wallet:hot	house	ETH	5000000000000000000	21	\N	f	\N
2	2027-01-02 11:42:31.992447+00	opening	wallet:hot/USDC	wallet:hot	house	USDC	10000000000	21	\N	f	\N
3	2027-01-02 11:42:31.992447+00	opening	wallet:hot:key/ETH	wallet:hot:key	house	ETH	5000000000000000000	21	\N	f	\N
4	2027-01-02 11:42:32.03414+00	opening	wallet:gas/ETH	wallet:gas	house	ETH	50000000000000000000	21	\N	f	\N
5	2027-01-02 11:42:32.023687+00	opening	wallet:plain/ETH	wallet:plain	house	ETH	5000000000000000000	21	\N	f	\N
6	2027-01-02 11:42:32.023687+00	opening	wallet:plain/USDT	wallet:plain	house	USDT	10000000000	21	\N	f	\N
7	2027-01-02 11:42:32.215008+00	opening	wallet:nim/NIM	wallet:nim	house	NIM	100000000	3032070	\N	f	\N
8	2027-01-02 11:42:35.709024+00	ladder_sent	ladder~2026-W52.1	house	wallet:nim	NIM	200000	3032071	\N	f	\N
9	2027-01-02 11:42:37.11008+00	top_up_sent	gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1	wallet:hot:key	wallet:gas	ETH	5000000000000000000	22	\N	f	\N
10	2027-01-02 11:42:37.11008+00	gas_spent	gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1/gas/0	house	wallet:gas	ETH	22306779054000	22	\N	f	\N
11	2027-01-02 11:42:37.643198+00	payout	paid-USDT	house	wallet:plain	USDT	1500000	25	\N	f	\N
12	2027-01-02 11:42:37.643198+00	gas_spent	paid-USDT/plain/0	house	wallet:plain	ETH	64864367592863	25	\N	f	\N
13	2027-01-02 11:42:44.584415+00	payout	paid-NIM	house	wallet:nim	NIM	150000	3033091	\N	f	\N
14	2027-01-02 11:42:52.551417+00	payout	approved-NIM	house	wallet:nim	NIM	10100000	3033571	\N	f	\N
15	2027-01-02 11:42:53.959703+00	payout	approved-USDC	house	wallet:hot	USDC	101000000	49	\N	f	\N
16	2027-01-02 11:42:53.959703+00	gas_spent	approved-USDC/hot/0	house	wallet:hot:key	ETH	57196706215900	49	\N	f	\N
17	2027-01-02 11:42:55.113913+00	payout	paid-tokens-1	house	wallet:hot	USDC	100000	52	\N	f	\N
18	2027-01-02 11:42:55.113913+00	payout	paid-tokens-2	house	wallet:hot	USDC	200000	52	\N	f	\N
19	2027-01-02 11:42:55.113913+00	payout	paid-tokens-3	house	wallet:hot	USDC	300000	52	\N	f	\N
20	2027-01-02 11:42:55.113913+00	gas_spent	paid-tokens-1/hot/1	house	wallet:hot:key	ETH	37782509415582	52	\N	f	\N
21	2027-01-02 11:42:55.113913+00	gas_spent	paid-tokens-2/hot/1	house	wallet:hot:key	ETH	37782509415580	52	\N	f	\N
22	2027-01-02 11:42:55.113913+00	gas_spent	paid-tokens-3/hot/1	house	wallet:hot:key	ETH	37782509415580	52	\N	f	\N
23	2027-01-02 11:42:58.28021+00	payout	paid-coin-1	house	wallet:hot	ETH	100000000000000000	61	\N	f	\N
24	2027-01-02 11:42:58.28021+00	payout	paid-coin-2	house	wallet:hot	ETH	200000000000000000	61	\N	f	\N
25	2027-01-02 11:42:58.28021+00	payout	paid-coin-3	house	wallet:hot	ETH	300000000000000000	61	\N	f	\N
26	2027-01-02 11:42:58.28021+00	gas_spent	paid-coin-1/hot/2	house	wallet:hot:key	ETH	44953021103427	61	\N	f	\N
27	2027-01-02 11:42:58.28021+00	gas_spent	paid-coin-2/hot/2	house	wallet:hot:key	ETH	44953021103426	61	\N	f	\N
28	2027-01-02 11:42:58.28021+00	gas_spent	paid-coin-3/hot/2	house	wallet:hot:key	ETH	44953021103426	61	\N	f	\N
29	2027-01-02 11:43:00.906213+00	payout	claim-paid	house	wallet:nim	NIM	400000	3034771	\N	f	\N
30	2027-01-02 11:43:08.151039+00	quest_sent	quest~completed	house	wallet:nim	NIM	100000	3034894	\N	f	\N
31	2027-01-02 11:43:09.512481+00	receipt	nim:6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511	wallet:nim	house	NIM	200000	3034894	\N	f	\N
32	2027-01-02 11:43:09.512481+00	receipt	nim:0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46	wallet:nim	unclaimed	NIM	100000	3034894	\N	f	\N
33	2027-01-02 11:43:09.512481+00	receipt	nim:d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05	wallet:nim	unclaimed	NIM	300000	3034894	\N	f	\N
34	2027-01-02 11:43:13.779011+00	refund_sent	refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf	unclaimed	wallet:nim	NIM	100000	3035251	\N	f	\N
35	2027-01-02 11:43:14.915464+00	receipt	hot:0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f:0	wallet:hot	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	USDC	500000000	77	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	1
36	2027-01-02 11:43:15.832681+00	credit	ann	house	user:ann	DIAMOND	100	\N	ann	f	\N
37	2027-01-02 11:43:16.345984+00	credit	bob	house	user:bob	DIAMOND	100	\N	bob	f	\N
38	2027-01-02 11:43:16.768049+00	debit	hint	user:ann	house	DIAMOND	5	\N	ann	f	\N
39	2027-01-02 11:43:17.142324+00	transfer	gift	user:ann	user:bob	DIAMOND	7	\N	ann	f	\N
40	2027-01-02 11:43:17.565308+00	correction	owed	house	user:bob	USDC	1250000	\N	bob	f	\N
41	2027-01-02 11:43:20.178212+00	receipt	hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0	wallet:hot	house	USDC	9000000	83	\N	f	\N
42	2027-01-02 11:43:20.983347+00	reclassified	hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0/1	house	user:ann	USDC	9000000	\N	ann	f	\N
43	2027-01-02 11:43:22.372395+00	deposit_seed	live~1	house	pool:live~1	DIAMOND	1000	\N	\N	f	\N
44	2027-01-02 11:43:24.042616+00	deposit_seed	sealed~1	house	pool:sealed~1	DIAMOND	1000	\N	\N	f	\N
45	2027-01-02 11:43:26.04085+00	deposit_seed	split~1	house	pool:split~1	DIAMOND	1000	\N	\N	f	\N
46	2027-01-02 11:43:26.04085+00	entry_fee	split~1/ann	user:ann	house	DIAMOND	10	\N	ann	f	\N
47	2027-01-02 11:43:26.867343+00	entry_fee	split~1/bob	user:bob	house	DIAMOND	10	\N	bob	f	\N
48	2027-01-02 11:43:28.987581+00	prize	live~1/1	pool:live~1	user:ann	DIAMOND	1000	\N	ann	f	\N
49	2027-01-02 11:43:29.942849+00	prize	sealed~1/1	pool:sealed~1	user:bob	DIAMOND	1000	\N	bob	f	\N
50	2027-01-02 11:43:30.795957+00	deposit_reclaim	split~1	pool:split~1	house	DIAMOND	1000	\N	\N	f	\N
51	2027-01-02 11:43:32.174143+00	deposit_seed	live~2	house	pool:live~2	DIAMOND	500	\N	\N	f	\N
52	2027-01-02 11:43:33.381575+00	deposit_seed	sealed~2	house	pool:sealed~2	DIAMOND	1000	\N	\N	f	\N
53	2027-01-02 11:43:34.520872+00	deposit_seed	split~2	house	pool:split~2	DIAMOND	1000	\N	\N	f	\N
54	2027-01-02 11:43:34.520872+00	entry_fee	split~2/ann	user:ann	house	DIAMOND	10	\N	ann	f	\N
55	2027-01-02 11:43:34.774855+00	entry_fee	split~2/bob	user:bob	house	DIAMOND	10	\N	bob	f	\N
56	2027-01-02 11:43:41.477893+00	withdrawal_sent	withdrawal~78ae5aaea5a4a65daf30006beb437999	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	11000000	90	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
57	2027-01-02 11:43:41.477893+00	gas_spent	withdrawal~78ae5aaea5a4a65daf30006beb437999/hot/3	house	wallet:hot:key	ETH	39988284954488	90	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
58	2027-01-02 11:43:42.725892+00	withdrawal_sent	withdrawal~f8da546fd7406df32992202467d5fbe9	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	12000000	93	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
59	2027-01-02 11:43:42.725892+00	gas_spent	withdrawal~f8da546fd7406df32992202467d5fbe9/hot/4	house	wallet:hot:key	ETH	139508666429716	93	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
60	2027-01-02 11:43:42.725892+00	relay_fee	withdrawal~f8da546fd7406df32992202467d5fbe9/hot/4	house	wallet:hot	ETH	19000000000000	93	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
61	2027-01-02 11:43:48.845537+00	withdrawal_sent	withdrawal~dd8b7739c8c16befd7110aaad3cfe809	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	13000000	102	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
62	2027-01-02 11:43:48.845537+00	gas_spent	withdrawal~dd8b7739c8c16befd7110aaad3cfe809/hot/5	house	wallet:hot:key	ETH	105332151783412	102	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
63	2027-01-02 11:43:48.845537+00	relay_fee	withdrawal~dd8b7739c8c16befd7110aaad3cfe809/hot/5	house	wallet:hot	ETH	19000000000000	102	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
64	2027-01-02 11:44:01.930126+00	withdrawal_sent	withdrawal~d05be2e1f1586003325099bd0d28059f	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	14000000	109	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
65	2027-01-02 11:44:01.930126+00	gas_spent	withdrawal~d05be2e1f1586003325099bd0d28059f/hot/6	house	wallet:hot:key	ETH	105332059933908	109	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
66	2027-01-02 11:44:01.930126+00	relay_fee	withdrawal~d05be2e1f1586003325099bd0d28059f/hot/6	house	wallet:hot	ETH	19000000000000	109	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
73	2027-01-02 11:44:22.892275+00	top_up_sent	gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2	house	wallet:gas	ETH	5000000000000	140	ann	f	\N
74	2027-01-02 11:44:22.892275+00	gas_spent	gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2/gas/1	house	wallet:gas	ETH	45343000589459	140	ann	f	\N
67	2027-01-02 11:44:03.735336+00	withdrawal_sent	conversion~sent	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	5000000	113	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
68	2027-01-02 11:44:03.735336+00	gas_spent	conversion~sent/hot/7	house	wallet:hot:key	ETH	57088019181568	113	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
69	2027-01-02 11:44:08.888189+00	withdrawal_sent	conversion~completed	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	wallet:hot	USDC	5000000	122	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	t	1
70	2027-01-02 11:44:08.888189+00	gas_spent	conversion~completed/hot/8	house	wallet:hot:key	ETH	57088005994240	122	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	f	\N
75	2027-01-02 11:44:29.212128+00	correction	fee	house	unexplained	ETH	6226700000000000	\N	\N	f	\N
71	2027-01-02 11:44:20.914788+00	foreign	0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6/wallet:plain/ETH	unexplained	wallet:plain	ETH	6226700000000000	139	\N	f	\N
72	2027-01-02 11:44:20.914788+00	foreign	0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6/wallet:plain/USDT	unexplained	wallet:plain	USDT	7000000	139	\N	f	\N
76	2027-01-02 11:44:38.305391+00	sweep_sent	sweep~spare	house	wallet:hot	USDC	50000000	150	\N	f	\N
77	2027-01-02 11:44:38.305391+00	gas_spent	sweep~spare/hot/9	house	wallet:hot:key	ETH	57100000399700	150	\N	f	\N
\.


COPY public.ladder_points (seq, id, address, points, week) FROM stdin;
1	paid	NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6	10	2026-12-21
2	open	NQ24 5LYX MSGK 58KY 679M LHH9 6D5J 3TSF EDDL	10	2026-12-28
\.


COPY public.ladder_standings (week, address, points, reached) FROM stdin;
2026-12-21	NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6	10	1
2026-12-28	NQ24 5LYX MSGK 58KY 679M LHH9 6D5J 3TSF EDDL	10	2
\.


COPY public.ladder_weeks (week, prizes, paid_at) FROM stdin;
2026-12-21	{ladder~2026-W52.1}	2027-01-02 11:42:32.354592+00
\.


COPY public.migrations (name, at) FROM stdin;
001_foundation.sql	2027-01-02 11:42:05.087019+00
002_ledger.sql	2027-01-02 11:42:05.087019+00
003_payouts.sql	2027-01-02 11:42:05.087019+00
004_admission.sql	2027-01-02 11:42:05.087019+00
005_shop.sql	2027-01-02 11:42:05.087019+00
006_rewards.sql	2027-01-02 11:42:05.087019+00
007_users.sql	2027-01-02 11:42:05.087019+00
008_games.sql	2027-01-02 11:42:05.087019+00
009_signin.sql	2027-01-02 11:42:05.087019+00
010_withdrawals.sql	2027-01-02 11:42:05.087019+00
011_gas.sql	2027-01-02 11:42:05.087019+00
012_webhooks.sql	2027-01-02 11:42:05.087019+00
013_books.sql	2027-01-02 11:42:05.087019+00
014_console.sql	2027-01-02 11:42:05.087019+00
\.


COPY public.orders (seq, id, asset, amount, sender, seconds, pay_to, created_at, expires_at, status, tx_hash, paid_by, paid_amount, paid_at) FROM stdin;
2	short	NIM	200000	\N	\N	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:05.321991+00	2027-01-02 12:13:05.321991+00	pending	\N	\N	\N	\N
3	pending	NIM	200000	\N	\N	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:05.901635+00	2027-01-02 12:13:05.901635+00	pending	\N	\N	\N	\N
4	paid-not-final	NIM	200000	\N	\N	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:06.341684+00	2027-01-02 12:13:06.341684+00	pending	\N	\N	\N	\N
5	abandoned	NIM	200000	\N	\N	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:06.787182+00	2027-01-02 12:13:06.787182+00	pending	\N	\N	\N	\N
6	expired	NIM	200000	\N	1	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:07.395154+00	2027-01-02 11:43:08.395154+00	expired	\N	\N	\N	\N
1	paid	NIM	200000	\N	\N	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	2027-01-02 11:43:05.045194+00	2027-01-02 12:13:05.045194+00	paid	6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511	NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1	200000	2027-01-02 11:43:07.89+00
\.


COPY public.outflows (asset, day, used) FROM stdin;
NIM	2027-01-02	500000
USDC	2027-01-02	322900000
\.


COPY public.paid_counts (wallet, count) FROM stdin;
plain	1
nim	6
gas	2
hot	14
\.


COPY public.payouts (seq, id, kind, wallet, asset, decimals, recipient, amount, debit, reserve, user_id, route, status, reason, needs_review, cancelling, slot, tx_hash, block, fee, facts, rejections, dead_slots, batch_limit, lifted, version, created_at, updated_at, not_before, budget, ip_hash) FROM stdin;
1	ladder~2026-W52.1	ladder	nim	NIM	5	NQ43 4GB8 850L 45RM KY4M QS01 NHPJ NN5M 8NA6	200000	house	\N	\N	\N	paid	\N	f	f	0	22cdfe9b8d2161305839224fdd54dc84c0999c5216dbf06159f7f84d1f9d33f8	3032071	0	\N	0	0	\N	{}	2	2027-01-02 11:42:32.238812+00	2027-01-02 11:42:35.709024+00	\N	\N	\N
2	gas~957:0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B:1	top_up	gas	ETH	18	0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B	5000000000000000000	wallet:hot:key	\N	\N	\N	paid	\N	f	f	0	0xefbcb9edc45a617ae3ca94e16d421de1771cf6bd298a2ec3cae930de1f6edad3	22	22306779054000	\N	0	0	\N	{}	2	2027-01-02 11:42:32.704973+00	2027-01-02 11:42:37.11008+00	\N	\N	\N
3	paid-USDT	payout	plain	USDT	6	0x35fd49445193A7A3A9e14273C9331D80f87E577d	1500000	house	\N	\N	\N	paid	\N	f	f	0	0x4f99d7772de22ef052681d708cb3ad61583242eee5a150229974dd144525a6ef	25	64864367592863	\N	0	0	\N	{}	2	2027-01-02 11:42:34.713854+00	2027-01-02 11:42:37.643198+00	\N	\N	\N
4	failed-USDT	payout	plain	USDT	6	0x73834Fca26Ede79A051fE265fe3bDCc9Db86949D	1600000	house	\N	\N	\N	failed	simulation failed: execution reverted: blocked	f	f	\N	\N	\N	0	\N	2	0	\N	{}	2	2027-01-02 11:42:38.196301+00	2027-01-02 11:42:41.568467+00	2027-01-02 11:42:43.568467+00	\N	\N
5	paid-NIM	payout	nim	NIM	5	NQ59 QNL0 XU7S NUR3 K6F8 S37G 3AA5 SG09 5BEV	150000	house	\N	\N	\N	paid	\N	f	f	1	d5f2adb07a2a99153b792569935f11ff10363ea52c5978d23bb2df94ab6ad951	3033091	0	\N	0	0	\N	{}	2	2027-01-02 11:42:43.120878+00	2027-01-02 11:42:44.584415+00	\N	\N	\N
6	failed-NIM	payout	nim	NIM	5	NQ54 EBJ9 EF5B CNPJ L1NT GYHN 6YD7 CLLN AGCE	160000	house	\N	\N	\N	failed	the chain took the fee and refused the transfer	f	f	2	606c845a65529e82e9191e83e08cac553788fd7d346b73d9d2fecce5a47f3608	3033391	0	\N	0	0	\N	{}	2	2027-01-02 11:42:45.142242+00	2027-01-02 11:42:46.919843+00	\N	\N	\N
7	held-USDC	payout	hot	USDC	6	0xFf732D3f6B93De03188AfD5D433F97AFdE6C9cdF	101000000	house	\N	\N	\N	held	approval	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:42:47.351943+00	2027-01-02 11:42:47.351943+00	\N	\N	\N
9	cancelled-USDC	payout	hot	USDC	6	0x03Bf3Ed72494cd99D6E08aA0A581A1c6E7a2a5CC	101000000	house	\N	\N	\N	cancelled	before the upgrade	f	f	\N	\N	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:42:48.598325+00	2027-01-02 11:42:49.645118+00	\N	\N	\N
10	held-NIM	payout	nim	NIM	5	NQ63 JR0S U8JY 9CYA 3EHT SQ8A A18G 9TEX Q3DC	10100000	house	\N	\N	\N	held	approval	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:42:49.982618+00	2027-01-02 11:42:49.982618+00	\N	\N	\N
12	cancelled-NIM	payout	nim	NIM	5	NQ95 DKU5 BGEE 16QX V41F KCES MVVA NF1F G9HX	10100000	house	\N	\N	\N	cancelled	before the upgrade	f	f	\N	\N	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:42:50.863005+00	2027-01-02 11:42:51.524404+00	\N	\N	\N
11	approved-NIM	payout	nim	NIM	5	NQ08 1HC5 R3PG X94M QNK9 ES37 C24P XXD2 YXNE	10100000	house	\N	\N	\N	paid	\N	f	f	3	d7af2e2ff4bf81aaf711b25d9b6154d6779071310bbc2e079a1b6936064e71b5	3033571	0	\N	0	0	\N	{approval}	3	2027-01-02 11:42:50.472845+00	2027-01-02 11:42:52.551417+00	\N	\N	\N
8	approved-USDC	payout	hot	USDC	6	0xeb9ac2d56c9583C0db164cFFDB3f37f5cdC5E58e	101000000	house	\N	\N	\N	paid	\N	f	f	0	0x26ff99e1c920ae2b52d263fc2f13b8b3b15160085556465cd6f50f1889bfae09	49	57196706215900	\N	0	0	\N	{approval}	3	2027-01-02 11:42:47.875072+00	2027-01-02 11:42:53.959703+00	\N	\N	\N
13	paid-tokens-1	payout	hot	USDC	6	0xb146756530CEff14218d826275892e0Fc488092B	100000	house	\N	\N	\N	paid	\N	f	f	1	0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822	52	37782509415582	\N	0	0	\N	{}	2	2027-01-02 11:42:51.804047+00	2027-01-02 11:42:55.113913+00	\N	\N	\N
14	paid-tokens-2	payout	hot	USDC	6	0xf9B59C37c58de91dB8B779AD41422c07Fb411e93	200000	house	\N	\N	\N	paid	\N	f	f	1	0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822	52	37782509415580	\N	0	0	\N	{}	2	2027-01-02 11:42:51.804047+00	2027-01-02 11:42:55.113913+00	\N	\N	\N
15	paid-tokens-3	payout	hot	USDC	6	0xc6426f0a55847c9c360E163B8c0Bb2bcb8562D74	300000	house	\N	\N	\N	paid	\N	f	f	1	0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822	52	37782509415580	\N	0	0	\N	{}	2	2027-01-02 11:42:51.804047+00	2027-01-02 11:42:55.113913+00	\N	\N	\N
16	paid-coin-1	payout	hot	ETH	18	0xaA537A453941619A47Cd6B738e8c187ef8Bf5d2a	100000000000000000	house	\N	\N	\N	paid	\N	f	f	2	0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2	61	44953021103427	\N	0	0	\N	{}	2	2027-01-02 11:42:55.562139+00	2027-01-02 11:42:58.28021+00	\N	\N	\N
17	paid-coin-2	payout	hot	ETH	18	0x10C97819BBE030d180b08575266A691735C299Fb	200000000000000000	house	\N	\N	\N	paid	\N	f	f	2	0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2	61	44953021103426	\N	0	0	\N	{}	2	2027-01-02 11:42:55.562139+00	2027-01-02 11:42:58.28021+00	\N	\N	\N
18	paid-coin-3	payout	hot	ETH	18	0x21E0797790936f21FdaF04f120De8699caacA4D6	300000000000000000	house	\N	\N	\N	paid	\N	f	f	2	0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2	61	44953021103426	\N	0	0	\N	{}	2	2027-01-02 11:42:55.562139+00	2027-01-02 11:42:58.28021+00	\N	\N	\N
19	claim-paid	payout	nim	NIM	5	NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5	400000	house	\N	\N	\N	paid	\N	f	f	4	252b4fd3f2af82e1e27050623b30ee2dc1292a8cabe5d477635310b5f6dfffc7	3034771	0	\N	0	0	\N	{}	2	2027-01-02 11:42:59.106259+00	2027-01-02 11:43:00.906213+00	\N	quests	\\x43e9db9271737a9425edd1490728fdfb
20	claim-held-for-recipient	payout	nim	NIM	5	NQ90 THHM FCYF UGSA 2PVR PUVV M2DH DUB3 GJY5	300000	house	\N	\N	\N	held	per_recipient_daily	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:43:01.355722+00	2027-01-02 11:43:01.355722+00	\N	quests	\\x43e9db9271737a9425edd1490728fdfb
21	claim-held-for-ip	payout	nim	NIM	5	NQ90 VC6F M8CX QX4Y YL18 TT14 F1NB 9UV1 DGQ1	200000	house	\N	\N	\N	held	recipients_per_ip_daily	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:43:01.944644+00	2027-01-02 11:43:01.944644+00	\N	quests	\\x43e9db9271737a9425edd1490728fdfb
22	quest~completed	quest	nim	NIM	5	NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9	100000	house	\N	\N	\N	paid	\N	f	f	5	0f5f71f047ec513c25db243bde337182e996a08dce49c35a0b41fbae453a0df9	3034894	0	\N	0	0	\N	{}	2	2027-01-02 11:43:02.791026+00	2027-01-02 11:43:08.151039+00	\N	quests	\N
23	refund~0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf	refund	nim	NIM	5	NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1	100000	unclaimed	\N	\N	\N	paid	\N	f	f	6	b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d	3035251	0	\N	0	0	\N	{}	2	2027-01-02 11:43:11.240745+00	2027-01-02 11:43:13.779011+00	\N	\N	\N
25	withdrawal~9875b168b8597cd136fcb62069453c5d	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	102000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	cancelled	before the upgrade	f	f	\N	\N	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:43:36.97135+00	2027-01-02 11:43:37.404758+00	\N	\N	\N
26	withdrawal~033ab9f60e7c75809ac64b30a81ed6b2	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	103000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	held	approval	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:43:37.821021+00	2027-01-02 11:43:37.821021+00	\N	\N	\N
55	signed-NIM	payout	nim	NIM	5	NQ40 V154 BKER R5D1 0HHY QNFE 84DJ MXSB V4Y7	250000	house	\N	\N	\N	sending	\N	f	f	8	77aba3cfa578eb4811505a79c3901ade5b1a98cc11666bc5f635b7358714c145	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:12.477838+00	2027-01-02 11:45:13.693614+00	\N	\N	\N
24	withdrawal~78ae5aaea5a4a65daf30006beb437999	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	11000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	\N	paid	\N	f	f	3	0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56	90	39988284954488	\N	0	0	\N	{}	2	2027-01-02 11:43:36.159234+00	2027-01-02 11:43:41.477893+00	\N	\N	\N
28	withdrawal~f8da546fd7406df32992202467d5fbe9	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	12000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	paid	\N	f	f	4	0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840	93	139508666429716	{"relay_fee": "19000000000000", "message_id": "0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000001", "destination_block": 6}	0	0	\N	{}	2	2027-01-02 11:43:39.121745+00	2027-01-02 11:43:42.725892+00	\N	\N	\N
32	conversion~completed	withdrawal	hot	USDC	6	0x12439EAC6268083d8175c7cf14eA48823c7BCa6B	5000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	shared	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	\N	paid	\N	f	f	8	0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98	122	57088005994240	\N	0	0	\N	{}	2	2027-01-02 11:44:04.534317+00	2027-01-02 11:44:08.888189+00	\N	\N	\N
36	sweep~spare	sweep	hot	USDC	6	0x5535B88B513D64Fd7AF5B2C34E34Db97aB659925	50000000	house	\N	\N	\N	paid	\N	f	f	9	0x528dc366f809c0450343ad84584d0d488276b8c623c77f038b682e2865b2de31	150	57100000399700	\N	0	0	\N	{}	2	2027-01-02 11:44:32.141519+00	2027-01-02 11:44:38.305391+00	\N	\N	\N
42	bumped	payout	plain	USDT	6	0xEA935378cA14a66dD6f7749B5579dc1b284E8D44	2200000	house	\N	\N	\N	sending	\N	f	f	3	0x4f4a045b4c47f492e00e1d3000cf3ccbaac7dbedcce143d68fd69034327861aa	\N	0	\N	0	0	\N	{}	2	2027-01-02 11:44:47.141206+00	2027-01-02 11:44:50.461316+00	\N	\N	\N
52	lost-USDT	payout	plain	USDT	6	0x48Af5976C879a313FdfB46648dDbD64f1B4D41b5	2300000	house	\N	\N	\N	sending	\N	f	f	4	0x53dc945e3ca94a3b60ec20bea417a5745438465485bb8fe19b7c0b596131e70a	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:07.199799+00	2027-01-02 11:45:08.201862+00	\N	\N	\N
53	gas~957:0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef:1	top_up	gas	ETH	18	0x52926D6dA4cFD9C1A887D4C4ba3Fd2De2303A9Ef	5000000000000	house	\N	bob	\N	sending	\N	f	f	2	0x3f0542d11c8d88ec1604285859bcff295eab6892ba74d098bba16e02fe69c177	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:07.035982+00	2027-01-02 11:45:08.454891+00	\N	\N	\N
54	mined-NIM	payout	nim	NIM	5	NQ36 RX5F QAYT PV7F 604X LLT9 01LC R2UG HUFK	240000	house	\N	\N	\N	sending	\N	f	f	7	3427bec70f17d1115452c04c1d09d4e7343e0b4f9ed9f2df363fb0adb054b85e	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:10.041652+00	2027-01-02 11:45:11.345351+00	\N	\N	\N
56	lost-NIM	payout	nim	NIM	5	NQ75 520K G924 YG0B KGRC CLHN 47KP RS45 AHH7	250000	house	\N	\N	\N	sending	\N	f	f	9	0235ecf52c56a05a7ca80eff29df23929caed500f64d1b7df57f2e139e03dfdb	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:14.229468+00	2027-01-02 11:45:15.388344+00	\N	\N	\N
27	withdrawal~13af630d27fc92602bed9a26b2a5dcb4	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	104000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	queued	\N	f	f	\N	\N	\N	0	\N	0	0	\N	{approval}	1	2027-01-02 11:43:38.53088+00	2027-01-02 11:45:27.936555+00	\N	\N	\N
29	withdrawal~dd8b7739c8c16befd7110aaad3cfe809	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	13000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	paid	\N	f	f	5	0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0	102	105332151783412	{"relay_fee": "19000000000000", "message_id": "0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000002", "destination_block": 8}	0	0	\N	{}	2	2027-01-02 11:43:44.44676+00	2027-01-02 11:43:48.845537+00	\N	\N	\N
30	withdrawal~d05be2e1f1586003325099bd0d28059f	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	14000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	paid	\N	f	f	6	0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c	109	105332059933908	{"relay_fee": "19000000000000", "message_id": "0x000003bd5fc8d32690cc91d4c39d9d3abcbd16989f8757070000000000000003", "destination_block": 10}	0	0	\N	{}	2	2027-01-02 11:43:51.393614+00	2027-01-02 11:44:01.930126+00	\N	\N	\N
31	conversion~sent	withdrawal	hot	USDC	6	0x0Afb3CEc74B9682eb4663BD81E421cCFAa683FC6	5000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	shared	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	\N	paid	\N	f	f	7	0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39	113	57088019181568	\N	0	0	\N	{}	2	2027-01-02 11:43:57.087623+00	2027-01-02 11:44:03.735336+00	\N	\N	\N
35	in-review	payout	plain	USDT	6	0x9507841B69651634e782248101722A31E08ab54A	7000000	house	\N	\N	\N	held	transaction 0x31ad312210c63e0cafdd93a498f5fa37544ccb7d29fd8dd4b9012527329a79d6, which is not ours, may already have paid it	t	f	\N	\N	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:29.898217+00	2027-01-02 11:44:30.796435+00	\N	\N	\N
33	gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:1	top_up	gas	ETH	18	0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9	5000000000000	house	\N	ann	\N	failed	simulation failed: execution reverted: coin refused	f	f	\N	\N	\N	0	\N	2	0	\N	{}	2	2027-01-02 11:44:12.465911+00	2027-01-02 11:44:16.324959+00	2027-01-02 11:44:18.324959+00	\N	\N
34	gas~957:0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9:2	top_up	gas	ETH	18	0xCf7Ed3AccA5a467e9e704C703E8D87F634fB0Fc9	5000000000000	house	\N	ann	\N	paid	\N	f	f	1	0x73ed8dd51829b77e7da6cd68543b10b0e72e9257f3dfd8e0600cc650ad12195a	140	45343000589459	\N	0	0	\N	{}	2	2027-01-02 11:44:17.491562+00	2027-01-02 11:44:22.892275+00	\N	\N	\N
37	mined-1	payout	hot	USDC	6	0x70954CDfb6efCcD675F3f1c52F033f14113Fb7B6	100000	house	\N	\N	\N	sending	\N	f	f	10	0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:40.01753+00	2027-01-02 11:44:41.19529+00	\N	\N	\N
38	mined-2	payout	hot	USDC	6	0x944BBc4385cEcb0fe08920A40bf4801D1b002F0d	200000	house	\N	\N	\N	sending	\N	f	f	10	0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:40.01753+00	2027-01-02 11:44:41.19529+00	\N	\N	\N
39	mined-3	payout	hot	USDC	6	0x4384d500C28906B6E8930b2AcfA75299B3438e33	300000	house	\N	\N	\N	sending	\N	f	f	10	0x06d52e2252233cf15a5ecb7fd7d0448bbc7f35caf9779ade214ac4bd4a0b8e8c	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:40.01753+00	2027-01-02 11:44:41.19529+00	\N	\N	\N
40	mined-USDT	payout	plain	USDT	6	0x03477d75740866EF54A424F1cC0884410417b630	2100000	house	\N	\N	\N	sending	\N	f	f	2	0xef75f2254c15af71fa94dbfbcc1903b3ff00c179a3771d189fa6273a0d7e79d2	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:41.937055+00	2027-01-02 11:44:43.115802+00	\N	\N	\N
41	withdrawal~14a864c9e295cea094198bdd96c008b0	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	15000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	sending	\N	f	f	11	0x1995866485a2a658a214cbaeaa2d3ea1f1b9ee853d94776adf085a68edaf4865	\N	0	{"relay_fee": "19000000000000", "destination_block": 10}	0	0	\N	{}	1	2027-01-02 11:44:44.130014+00	2027-01-02 11:44:45.803081+00	\N	\N	\N
43	cancelling-1	payout	hot	USDC	6	0x394350321A352e600Eb8d2c804B1168f6c695a2C	100000	house	\N	\N	\N	sending	\N	f	f	12	0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:51.388822+00	2027-01-02 11:44:52.032404+00	\N	\N	\N
45	cancelling-3	payout	hot	USDC	6	0x8Eed7C5f0097F30e4f0182F361b3e637A795599B	300000	house	\N	\N	\N	sending	\N	f	f	12	0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:51.388822+00	2027-01-02 11:44:52.032404+00	\N	\N	\N
44	cancelling-2	payout	hot	USDC	6	0xF9E3e538835Cc64F15cb02e81BB47D3468202E00	200000	house	\N	\N	\N	sending	a no-op will race it, if the fee ceiling allows	f	t	12	0xf41b01293d43ad7891a9e9d993708ea83e98d478257ce331eff83eb7024bfe91	\N	0	\N	0	0	\N	{}	2	2027-01-02 11:44:51.388822+00	2027-01-02 11:44:53.139988+00	\N	\N	\N
46	signed-1	payout	hot	ETH	18	0xC04459d127F1b8b7AAc3644f88Bc4F5FD5efd44f	100000000000000000	house	\N	\N	\N	sending	\N	f	f	13	0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:55.646625+00	2027-01-02 11:44:57.213445+00	\N	\N	\N
47	signed-2	payout	hot	ETH	18	0xd941B566DA1efb51A9ABCe9C818aC182129Ee37f	200000000000000000	house	\N	\N	\N	sending	\N	f	f	13	0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:55.646625+00	2027-01-02 11:44:57.213445+00	\N	\N	\N
48	signed-3	payout	hot	ETH	18	0xde2120523a5E9e5a8c84A82a1D9a65cCf56C1447	300000000000000000	house	\N	\N	\N	sending	\N	f	f	13	0x5fa0c06a4fdb147f347ed5a559c3244be03753e4af47b525a0b4845d2f6117b6	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:44:55.646625+00	2027-01-02 11:44:57.213445+00	\N	\N	\N
49	withdrawal~bab22a345bd3c152ee5bac9907a93715	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	16000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	sending	\N	f	f	14	0x1f856b4c7264b4d5eb18216782c2ed460abe65780305f73afcacb1f24ee9ca68	\N	0	{"relay_fee": "19000000000000", "destination_block": 10}	0	0	\N	{}	1	2027-01-02 11:44:58.299664+00	2027-01-02 11:45:01.100411+00	\N	\N	\N
50	withdrawal~56585d6e4f16b4d622eac5c185810a71	withdrawal	hot	USDC	6	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	17000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	own	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	\N	sending	\N	f	f	15	0x2f8ef745385f5754ce997cea70f624b461bb9664d45dc9dd2f0d80d9816bab33	\N	0	\N	0	0	\N	{}	1	2027-01-02 11:45:02.74855+00	2027-01-02 11:45:04.969239+00	\N	\N	\N
51	conversion~sending	withdrawal	hot	USDC	6	0x66B9668024828078c406d5D55fA09A98f66cF686	5000000	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	shared	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	{"vault": "0x9fE46736679d2D9a65F0992F2272dE9f3c7fa6e0", "socket": "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512", "network": "base", "chain_id": 8453, "connector": "0x5FC8d32690cc91D4c39d9d3abcBD16989F875707", "controller": "0x0165878A594ca255338adfa4d48449f69242Eb8F", "message_gas_limit": 200000}	sending	\N	f	f	16	0xb3826bf1856015cf67a621c15d16a87a77c6231f6c6bc0d2c4df899a182fae38	\N	0	{"relay_fee": "19000000000000", "destination_block": 10}	0	0	\N	{}	1	2027-01-02 11:45:05.683141+00	2027-01-02 11:45:07.140414+00	\N	\N	\N
57	queued-USDC	payout	hot	USDC	6	0x214a5D1eb6F5345A39252ff1B3B976447D74d0Db	3100000	house	\N	\N	\N	queued	\N	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:45:27.599335+00	2027-01-02 11:45:27.599335+00	\N	\N	\N
58	queued-USDT	payout	plain	USDT	6	0x99caDb05041094276028f8293264F23bFb4cF077	3100000	house	\N	\N	\N	queued	\N	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:45:27.77772+00	2027-01-02 11:45:27.77772+00	\N	\N	\N
59	queued-NIM	payout	nim	NIM	5	NQ73 7CCD 4M2Y GS2U 2BL9 TS30 0HJE 6LKF VAG1	310000	house	\N	\N	\N	queued	\N	f	f	\N	\N	\N	0	\N	0	0	\N	{}	0	2027-01-02 11:45:27.845465+00	2027-01-02 11:45:27.845465+00	\N	\N	\N
\.


COPY public.prices (asset, usd, fresh_until) FROM stdin;
USDC	1	2027-01-02 12:50:04.669698+00
\.


COPY public.prize_totals (asset, total) FROM stdin;
DIAMOND	2000
\.


COPY public.quests (seq, id, address, ip_hash, status, stake, checked_on, created_at) FROM stdin;
1	completed	NQ25 131K 7M21 0DR4 UFDB P7GL NCJN PMRJ 4TT9	\N	completed	1000000	2027-01-02	2027-01-02 11:43:02.654917+00
2	open	NQ74 PR8T 7FUB LQLM NGG8 7MVQ 359B 3761 D7G5	\N	open	100000	2027-01-02	2027-01-02 11:43:03.481044+00
3	cancelled	NQ69 AF92 V038 6M8D 6P0A FQMQ RGPS YTBL AYT7	\N	cancelled	100000	2027-01-02	2027-01-02 11:43:03.913245+00
\.


COPY public.receipts (seq, ref, wallet, asset, amount, sender, memo, tx_hash, block, mined_at, outcome, credit, booked_at) FROM stdin;
1	nim:6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511	nim	NIM	200000	NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1	\\x6f726465723a70616964	6f3766b9a92eb482870d332abbb00e4093d8fc06b6e114f85c06d50e8965d511	3034894	2027-01-02 11:43:07.89+00	paid	house	2027-01-02 11:43:09.512481+00
2	nim:0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46	nim	NIM	100000	NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1	\\x6f726465723a73686f7274	0e297b5b8055a01aabe49cd1fb62826373c0fbe21ccf43fa6e9dc3f85133aa46	3034894	2027-01-02 11:43:07.89+00	short	unclaimed	2027-01-02 11:43:09.512481+00
3	nim:d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05	nim	NIM	300000	NQ47 VVFS YCU8 2NGT 8637 LTKV 3DNS JKJR 80Q1	\\x61206d697374616b65	d43c38eda3d0110c3af340e097f332a36cfa16e06473296e028045ff32e40e05	3034894	2027-01-02 11:43:07.89+00	unknown_memo	unclaimed	2027-01-02 11:43:09.512481+00
4	hot:0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f:0	hot	USDC	500000000	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	\\x	0xf5c3c471e0141abe6a962d9e66e369bb12587b177b1ba03f4cae580a9a61d26f	77	\N	deposit	user:0x663d48ec7cb453bb56f5cbf097271a31abafc90c	2027-01-02 11:43:14.915464+00
5	hot:0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb:0	hot	USDC	9000000	0x0000000000000000000000000000000000000000	\\x	0xf10faed5c0133dfe78bbe7f991bd8fb7c984c22f7d750b664107c1582b137ebb	83	\N	deposit	user:ann	2027-01-02 11:43:20.178212+00
\.


COPY public.reconciliation (one, claimed_at, checked_at, report) FROM stdin;
t	2027-01-02 11:44:38.088827+00	2027-01-02 11:45:16.535466+00	{"at":"2027-01-02T11:45:16.535466+00:00","verdict":"differ","differences":[{"check":"unexplained","subject":"USDT","message":"7 USDT left a wallet for no known reason"}],"unknown":{},"holdings":[{"account":"wallet:gas","asset":"ETH","address":"0x1215764292FD66d3235cd2623073f7196F3cA0D3","blockNumber":154,"chain":"44.999927350220356541","books":"44.999927350220356541","unbooked":"0"},{"account":"wallet:gas","asset":"USDC","address":"0x1215764292FD66d3235cd2623073f7196F3cA0D3","blockNumber":154,"chain":"0","books":"0","unbooked":"0"},{"account":"wallet:gas","asset":"USDT","address":"0x1215764292FD66d3235cd2623073f7196F3cA0D3","blockNumber":154,"chain":"0","books":"0","unbooked":"0"},{"account":"wallet:hot","asset":"ETH","address":"0x5FbDB2315678afecb367f032d93F642f64180aa3","blockNumber":154,"chain":"4.399943","books":"4.399943","unbooked":"0"},{"account":"wallet:hot","asset":"USDC","address":"0x5FbDB2315678afecb367f032d93F642f64180aa3","blockNumber":154,"chain":"10297.4","books":"10297.4","unbooked":"0"},{"account":"wallet:hot","asset":"USDT","address":"0x5FbDB2315678afecb367f032d93F642f64180aa3","blockNumber":154,"chain":"0","books":"0","unbooked":"0"},{"account":"wallet:hot:key","asset":"ETH","address":"0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B","blockNumber":154,"chain":"9.999133159513550047","books":"9.999133159513550047","unbooked":"0"},{"account":"wallet:nim","asset":"NIM","address":"NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T","blockNumber":3039630,"chain":"895.5","books":"895.5","unbooked":"0"},{"account":"wallet:plain","asset":"ETH","address":"0x63d758824e766793eE09eA4a2a47C903EA0ed065","blockNumber":154,"chain":"4.993708435632407137","books":"4.993708435632407137","unbooked":"0"},{"account":"wallet:plain","asset":"USDC","address":"0x63d758824e766793eE09eA4a2a47C903EA0ed065","blockNumber":154,"chain":"0","books":"0","unbooked":"0"},{"account":"wallet:plain","asset":"USDT","address":"0x63d758824e766793eE09eA4a2a47C903EA0ed065","blockNumber":154,"chain":"9991.5","books":"9991.5","unbooked":"0"}]}
\.


COPY public.rooms (seq, id, first_terms, terms, games) FROM stdin;
1	live	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "live", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "500", "settlement": "live", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	2
2	sealed	{"asset": "DIAMOND", "codes": null, "scoring": "linear", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "sealed", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	{"asset": "DIAMOND", "codes": null, "scoring": "linear", "weights": [40, 25, 15, 12, 8], "entry_fee": "0", "seed_pool": "1000", "settlement": "sealed", "gather_seconds": 86400, "start_threshold": 1, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	2
3	split	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "10", "seed_pool": "1000", "settlement": "live_split", "gather_seconds": 86400, "start_threshold": 3, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	{"asset": "DIAMOND", "codes": null, "scoring": "external", "weights": [40, 25, 15, 12, 8], "entry_fee": "10", "seed_pool": "1000", "settlement": "live_split", "gather_seconds": 86400, "start_threshold": 3, "duration_seconds": 3600, "consolation_asset": null, "pool_share_percent": 0}	2
\.


COPY public.signin_nonces (nonce, expires_at) FROM stdin;
a389ca07874919730bb6258fa4a0ddc3	2027-01-02 11:50:28.288875+00
\.


COPY public.slots (wallet, number, payouts, asset, amount, coin_extra, fee_max, last_block, live, block, tx_hash, created_at) FROM stdin;
hot	12	3	USDC	600000	0	7436595375161227	\N	t	\N	\N	2027-01-02 11:44:52.032404+00
nim	0	1	NIM	200000	0	0	3039269	f	3032071	22cdfe9b8d2161305839224fdd54dc84c0999c5216dbf06159f7f84d1f9d33f8	2027-01-02 11:42:33.402815+00
gas	0	1	ETH	5000000000000000000	0	23986923534000	\N	f	22	0xefbcb9edc45a617ae3ca94e16d421de1771cf6bd298a2ec3cae930de1f6edad3	2027-01-02 11:42:33.699574+00
plain	0	1	USDT	1500000	0	112130667358560	\N	f	25	0x4f99d7772de22ef052681d708cb3ad61583242eee5a150229974dd144525a6ef	2027-01-02 11:42:35.594331+00
nim	1	1	NIM	150000	0	0	3040229	f	3033091	d5f2adb07a2a99153b792569935f11ff10363ea52c5978d23bb2df94ab6ad951	2027-01-02 11:42:43.86727+00
nim	2	1	NIM	160000	0	0	3040469	f	3033391	606c845a65529e82e9191e83e08cac553788fd7d346b73d9d2fecce5a47f3608	2027-01-02 11:42:45.878761+00
nim	3	1	NIM	10100000	0	0	3040769	f	3033571	d7af2e2ff4bf81aaf711b25d9b6154d6779071310bbc2e079a1b6936064e71b5	2027-01-02 11:42:51.798266+00
hot	13	3	ETH	600000000000000000	0	7767860000000000	\N	t	\N	\N	2027-01-02 11:44:57.213445+00
hot	14	1	USDC	16000000	19000000000000	7221658000000000	\N	t	\N	\N	2027-01-02 11:45:01.100411+00
hot	0	1	USDC	101000000	0	94408986125300	\N	f	49	0x26ff99e1c920ae2b52d263fc2f13b8b3b15160085556465cd6f50f1889bfae09	2027-01-02 11:42:49.864827+00
hot	1	3	USDC	600000	0	161880115547040	\N	f	52	0x727af1c41c9b9257632e33f71bed8939f2ad44b3f458ad92522a33df0d72b822	2027-01-02 11:42:52.499133+00
hot	15	1	USDC	17000000	0	3001200000000000	\N	t	\N	\N	2027-01-02 11:45:04.969239+00
hot	2	3	ETH	600000000000000000	0	189653260946520	\N	f	61	0x31d80077c8b9b919548a78e2e3e35e2e37c42164f5a048bfedbd2d7b86afb8c2	2027-01-02 11:42:56.274203+00
nim	4	1	NIM	400000	0	0	3041849	f	3034771	252b4fd3f2af82e1e27050623b30ee2dc1292a8cabe5d477635310b5f6dfffc7	2027-01-02 11:43:00.433689+00
nim	5	1	NIM	100000	0	0	3042089	f	3034894	0f5f71f047ec513c25db243bde337182e996a08dce49c35a0b41fbae453a0df9	2027-01-02 11:43:03.709084+00
nim	6	1	NIM	100000	0	0	3042449	f	3035251	b7bf3a403ec3fab3aa69439630f1593fd4c93b0df79c30bdd025ba1f8bca007d	2027-01-02 11:43:12.43142+00
hot	16	1	USDC	5000000	19000000000000	7222847000000000	\N	t	\N	\N	2027-01-02 11:45:07.140414+00
plain	4	1	USDT	2300000	0	4088520000000000	\N	t	\N	\N	2027-01-02 11:45:08.201862+00
hot	3	1	USDC	11000000	0	73187192053568	\N	f	90	0xcbd378860ebb6f8e9acdf4cc9fb08411d1b7179173e6800e553a88ae7c9a8d56	2027-01-02 11:43:37.085391+00
hot	4	1	USDC	12000000	19000000000000	217833548015040	\N	f	93	0xc14dea2a45183566fafa5a98110f0cf5ea033acad33f87a79faa935ffa059840	2027-01-02 11:43:40.102508+00
gas	2	1	ETH	5000000000000	0	861000000000000	\N	t	\N	\N	2027-01-02 11:45:08.454891+00
hot	5	1	USDC	13000000	19000000000000	176167757165766	\N	f	102	0xbcf41b43300cfafe9ffc038a7dfd723849dc30be7db19cbcdf5277c1cdc5fbd0	2027-01-02 11:43:45.982344+00
nim	7	1	NIM	240000	0	0	3046829	t	3039631	\N	2027-01-02 11:45:11.345351+00
hot	6	1	USDC	14000000	19000000000000	176167229017100	\N	f	109	0x6872c29afc253660dedfc23ebd8921d33f85d95531cb1c35fcf9173e4b0ce45c	2027-01-02 11:43:53.234411+00
hot	7	1	USDC	5000000	0	94031107007278	\N	f	113	0x38fcae1dac206dfdd36ce701c55e6460d07057bdde9674805dd68fd0d2fd8f39	2027-01-02 11:43:59.417398+00
nim	8	1	NIM	250000	0	0	3046829	t	\N	\N	2027-01-02 11:45:13.693614+00
hot	8	1	USDC	5000000	0	94031028961548	\N	f	122	0x127dd78c6bc78347b4f929c92b74658461d8c50f918d1fab4a6ae0f62251ef98	2027-01-02 11:44:05.986057+00
nim	9	1	NIM	250000	0	0	3046829	t	\N	\N	2027-01-02 11:45:15.388344+00
gas	1	1	ETH	5000000000000	0	79411002541152	\N	f	140	0x73ed8dd51829b77e7da6cd68543b10b0e72e9257f3dfd8e0600cc650ad12195a	2027-01-02 11:44:18.653553+00
hot	9	1	USDC	50000000	0	94045001316630	\N	f	150	0x528dc366f809c0450343ad84584d0d488276b8c623c77f038b682e2865b2de31	2027-01-02 11:44:33.911063+00
plain	2	1	USDT	2100000	0	99720001396080	\N	t	155	\N	2027-01-02 11:44:43.115802+00
hot	10	3	USDC	600000	0	161227002257178	\N	t	155	\N	2027-01-02 11:44:41.19529+00
hot	11	1	USDC	15000000	19000000000000	176167002466338	\N	t	155	\N	2027-01-02 11:44:45.803081+00
plain	3	1	USDT	2200000	0	4088520000000000	\N	t	\N	\N	2027-01-02 11:44:48.172699+00
\.


COPY public.tallies (step, start, wallet, asset, bucket, count, amount, fee, seconds, seconds_max) FROM stdin;
10	1798890150	nim	NIM	3	1	200000	0	3.470212	3.470212
0	0	gas	ETH	3	1	5000000000000000000	22306779054000	4.405107	4.405107
0	0	plain	USDT	3	1	1500000	64864367592863	2.929344	2.929344
10	1798890150	gas	ETH	3	1	5000000000000000000	22306779054000	4.405107	4.405107
10	1798890150	plain	USDT	3	1	1500000	64864367592863	2.929344	2.929344
60	1798890120	gas	ETH	3	1	5000000000000000000	22306779054000	4.405107	4.405107
60	1798890120	plain	USDT	3	1	1500000	64864367592863	2.929344	2.929344
1800	1798889400	gas	ETH	3	1	5000000000000000000	22306779054000	4.405107	4.405107
1800	1798889400	plain	USDT	3	1	1500000	64864367592863	2.929344	2.929344
10800	1798880400	gas	ETH	3	1	5000000000000000000	22306779054000	4.405107	4.405107
10800	1798880400	plain	USDT	3	1	1500000	64864367592863	2.929344	2.929344
10	1798890160	nim	NIM	2	1	150000	0	1.463537	1.463537
60	1798890120	nim	NIM	2	1	150000	0	1.463537	1.463537
0	0	hot	USDC	3	6	30600000	415276352454110	22.286393999999998	4.398777
10	1798890170	nim	NIM	3	1	10100000	0	2.078572	2.078572
60	1798890120	nim	NIM	3	2	10300000	0	5.5487839999999995	3.470212
10800	1798880400	hot	USDC	3	6	30600000	415276352454110	22.286393999999998	4.398777
1800	1798889400	hot	USDC	3	6	30600000	415276352454110	22.286393999999998	4.398777
10	1798890170	hot	USDC	4	1	101000000	57196706215900	6.084631	6.084631
60	1798890120	hot	USDC	4	1	101000000	57196706215900	6.084631	6.084631
10	1798890170	hot	USDC	3	3	600000	113347528246742	9.929598	3.309866
60	1798890120	hot	USDC	3	3	600000	113347528246742	9.929598	3.309866
0	0	hot	ETH	3	3	600000000000000000	134859063310279	8.154213	2.718071
10	1798890170	hot	ETH	3	3	600000000000000000	134859063310279	8.154213	2.718071
60	1798890120	hot	ETH	3	3	600000000000000000	134859063310279	8.154213	2.718071
1800	1798889400	hot	ETH	3	3	600000000000000000	134859063310279	8.154213	2.718071
10800	1798880400	hot	ETH	3	3	600000000000000000	134859063310279	8.154213	2.718071
0	0	nim	NIM	2	2	550000	0	3.263491	1.799954
10	1798890180	nim	NIM	2	1	400000	0	1.799954	1.799954
60	1798890180	nim	NIM	2	1	400000	0	1.799954	1.799954
1800	1798889400	nim	NIM	2	2	550000	0	3.263491	1.799954
10800	1798880400	nim	NIM	2	2	550000	0	3.263491	1.799954
0	0	nim	NIM	4	1	100000	0	5.360013	5.360013
10	1798890180	nim	NIM	4	1	100000	0	5.360013	5.360013
60	1798890180	nim	NIM	4	1	100000	0	5.360013	5.360013
1800	1798889400	nim	NIM	4	1	100000	0	5.360013	5.360013
10800	1798880400	nim	NIM	4	1	100000	0	5.360013	5.360013
0	0	nim	NIM	3	3	10400000	0	8.08705	3.470212
10	1798890190	nim	NIM	3	1	100000	0	2.538266	2.538266
60	1798890180	nim	NIM	3	1	100000	0	2.538266	2.538266
1800	1798889400	nim	NIM	3	3	10400000	0	8.08705	3.470212
10800	1798880400	nim	NIM	3	3	10400000	0	8.08705	3.470212
10	1798890220	hot	USDC	4	1	11000000	39988284954488	5.318659	5.318659
10800	1798880400	hot	USDC	4	4	117000000	211373010751656	24.214875	6.647713
0	0	hot	USDC	4	4	117000000	211373010751656	24.214875	6.647713
1800	1798889400	hot	USDC	4	4	117000000	211373010751656	24.214875	6.647713
60	1798890180	hot	USDC	4	1	11000000	39988284954488	5.318659	5.318659
60	1798890180	hot	USDC	3	2	25000000	244840818213128	8.002924	4.398777
10	1798890220	hot	USDC	3	2	25000000	244840818213128	8.002924	4.398777
1800	1798889400	hot	USDC	5	1	14000000	105332059933908	10.536512	10.536512
10	1798890240	hot	USDC	5	1	14000000	105332059933908	10.536512	10.536512
0	0	hot	USDC	5	1	14000000	105332059933908	10.536512	10.536512
60	1798890240	hot	USDC	5	1	14000000	105332059933908	10.536512	10.536512
10800	1798880400	hot	USDC	5	1	14000000	105332059933908	10.536512	10.536512
10	1798890240	hot	USDC	4	1	5000000	57088019181568	6.647713	6.647713
60	1798890240	hot	USDC	3	1	5000000	57088005994240	4.353872	4.353872
10	1798890240	hot	USDC	3	1	5000000	57088005994240	4.353872	4.353872
10	1798890260	gas	ETH	4	1	5000000000000	45343000589459	5.400713	5.400713
0	0	gas	ETH	4	1	5000000000000	45343000589459	5.400713	5.400713
10800	1798880400	gas	ETH	4	1	5000000000000	45343000589459	5.400713	5.400713
60	1798890240	gas	ETH	4	1	5000000000000	45343000589459	5.400713	5.400713
1800	1798889400	gas	ETH	4	1	5000000000000	45343000589459	5.400713	5.400713
60	1798890240	hot	USDC	4	2	5000000	114188019581268	12.811585000000001	6.647713
10	1798890270	hot	USDC	4	1	0	57100000399700	6.163872	6.163872
\.


COPY public.tally_cursor (event) FROM stdin;
229
\.


COPY public.user_tokens (digest, address, expires_at, contract_check) FROM stdin;
\\x092ff005c0bbad544d366986af187551b6fe8bb01d11c9fe29247dcba6a05946	0x663D48Ec7cB453bb56F5cbf097271a31AbAfC90C	2027-01-02 12:43:12.514475+00	\N
\.


COPY public.wallet_users (user_id) FROM stdin;
0x663d48ec7cb453bb56f5cbf097271a31abafc90c
\.


COPY public.wallets (name, chain, address, account, next_slot, epoch, lease_holder, lease_until, paused, quarantine, quarantined_at, successor, troubles, waiting) FROM stdin;
nim	nimiq:TestAlbatross	NQ49 1G6U KQRD NDPC M59U 5MF2 M8A3 17XN N77T	\N	10	1	961104d685bea0d0	-infinity	\N	\N	2027-01-02 11:42:24.632306+00	\N	{}	{}
gas	evm:957	0x1215764292FD66d3235cd2623073f7196F3cA0D3	\N	3	1	961104d685bea0d0	-infinity	\N	\N	2027-01-02 11:42:24.632306+00	\N	{}	{}
plain	evm:957	0x63d758824e766793eE09eA4a2a47C903EA0ed065	\N	5	3	961104d685bea0d0	-infinity	admin: before the upgrade	\N	2027-01-02 11:44:19.39869+00	\N	{}	{}
hot	evm:957	0xD1FC25A3Bfa80E7ac2B8885ab0bCcFAAabC56f1B	0x5FbDB2315678afecb367f032d93F642f64180aa3	17	1	961104d685bea0d0	-infinity	\N	\N	2027-01-02 11:42:24.632306+00	\N	{}	{}
\.


COPY public.webhook_endpoints (name, cursor, round, lease_until, failures, resting_until, failing_since, last_error, delivered, delivered_at) FROM stdin;
hasty	229	139	-infinity	1	2027-01-02 11:43:10.702802+00	2027-01-02 11:43:10.602802+00	HTTP 500	0	\N
backend	229	177	-infinity	0	-infinity	2027-01-02 11:45:20.085788+00	interrupted	228	2027-01-02 11:45:18.926469+00
\.


COPY public.webhook_retries (endpoint, event, tries, since, due_at) FROM stdin;
hasty	74	2	2027-01-02 11:43:10.602802+00	\N
backend	74	108	2027-01-02 11:43:10.662555+00	2027-01-02 11:45:20.585788+00
\.


COPY public.withdrawals (payout, user_id, chain_id, conversion_id, day, usd, watched, absent_block, arrival_hash, arrival_block, arrival_index, connector, delivered, pending, anomaly) FROM stdin;
24	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	957	\N	2027-01-02	11000000000000000000	f	\N	\N	\N	\N	\N	\N	0	\N
25	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	102000000000000000000	t	\N	\N	\N	\N	\N	\N	0	\N
26	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	103000000000000000000	t	\N	\N	\N	\N	\N	\N	0	\N
27	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	104000000000000000000	t	\N	\N	\N	\N	\N	\N	0	\N
28	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	12000000000000000000	f	\N	0xa6b58efe4e94db18a73d20be38e55350adc10f81d52606ebf898c707d2c877fc	7	2	0x5FC8d32690cc91D4c39d9d3abcBD16989F875707	12000000	0	\N
29	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	13000000000000000000	t	8	0x82fb10878c921bd0bdeed2c900bf488b456e39a43f5753333285a59c837ab5ea	9	3	0x5FC8d32690cc91D4c39d9d3abcBD16989F875707	4000000	9000000	\N
31	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	957	sent	2027-01-02	0	f	\N	\N	\N	\N	\N	\N	0	\N
30	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	14000000000000000000	t	10	\N	\N	\N	\N	\N	0	\N
32	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	957	completed	2027-01-02	0	f	\N	\N	\N	\N	\N	\N	0	\N
41	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	15000000000000000000	t	\N	\N	\N	\N	\N	\N	0	\N
49	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	\N	2027-01-02	16000000000000000000	t	\N	\N	\N	\N	\N	\N	0	\N
50	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	957	\N	2027-01-02	17000000000000000000	f	\N	\N	\N	\N	\N	\N	0	\N
51	0x663d48ec7cb453bb56f5cbf097271a31abafc90c	8453	sending	2027-01-02	0	t	\N	\N	\N	\N	\N	\N	0	\N
\.


SELECT pg_catalog.setval('public.audit_log_id_seq', 17, true);


SELECT pg_catalog.setval('public.commit_marker', 1, true);


SELECT pg_catalog.setval('public.conversions_seq_seq', 5, true);


SELECT pg_catalog.setval('public.events_id_seq', 233, true);


SELECT pg_catalog.setval('public.games_seq_seq', 6, true);


SELECT pg_catalog.setval('public.gas_addresses_seq_seq', 2, true);


SELECT pg_catalog.setval('public.journal_id_seq', 77, true);


SELECT pg_catalog.setval('public.ladder_points_seq_seq', 2, true);


SELECT pg_catalog.setval('public.orders_seq_seq', 6, true);


SELECT pg_catalog.setval('public.payouts_seq_seq', 59, true);


SELECT pg_catalog.setval('public.quests_seq_seq', 3, true);


SELECT pg_catalog.setval('public.receipts_seq_seq', 5, true);


SELECT pg_catalog.setval('public.rooms_seq_seq', 3, true);


ALTER TABLE ONLY public.admissions
    ADD CONSTRAINT admissions_pkey PRIMARY KEY (payout);


ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (kind, subject);


ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (digest);


ALTER TABLE ONLY public.assets
    ADD CONSTRAINT assets_pkey PRIMARY KEY (symbol);


ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (hash);


ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_wallet_slot_number_key UNIQUE (wallet, slot, number);


ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.balances
    ADD CONSTRAINT balances_pkey PRIMARY KEY (account, asset);


ALTER TABLE ONLY public.journal
    ADD CONSTRAINT booked_once UNIQUE (kind, ref);


ALTER TABLE ONLY public.budget_totals
    ADD CONSTRAINT budget_totals_pkey PRIMARY KEY (asset, budget);


ALTER TABLE ONLY public.conversions
    ADD CONSTRAINT conversions_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.conversions
    ADD CONSTRAINT conversions_seq_key UNIQUE (seq);


ALTER TABLE ONLY public.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (wallet);


ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.foreign_transfers
    ADD CONSTRAINT foreign_transfers_pkey PRIMARY KEY (wallet, tx_hash, "position");


ALTER TABLE ONLY public.game_joins
    ADD CONSTRAINT game_joins_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.game_members
    ADD CONSTRAINT game_members_pkey PRIMARY KEY (game, user_id);


ALTER TABLE ONLY public.game_plays
    ADD CONSTRAINT game_plays_pkey PRIMARY KEY (kind, id);


ALTER TABLE ONLY public.game_prizes
    ADD CONSTRAINT game_prizes_pkey PRIMARY KEY (game, rank);


ALTER TABLE ONLY public.games
    ADD CONSTRAINT games_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.games
    ADD CONSTRAINT games_seq_key UNIQUE (seq);


ALTER TABLE ONLY public.gas_addresses
    ADD CONSTRAINT gas_addresses_pkey PRIMARY KEY (chain, address);


ALTER TABLE ONLY public.gas_addresses
    ADD CONSTRAINT gas_addresses_seq_key UNIQUE (seq);


ALTER TABLE ONLY public.gas_pardons
    ADD CONSTRAINT gas_pardons_pkey PRIMARY KEY (payout);


ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.ladder_points
    ADD CONSTRAINT ladder_points_id_key UNIQUE (id);


ALTER TABLE ONLY public.ladder_points
    ADD CONSTRAINT ladder_points_pkey PRIMARY KEY (seq);


ALTER TABLE ONLY public.ladder_standings
    ADD CONSTRAINT ladder_standings_pkey PRIMARY KEY (week, address);


ALTER TABLE ONLY public.ladder_weeks
    ADD CONSTRAINT ladder_weeks_pkey PRIMARY KEY (week);


ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_id_key UNIQUE (id);


ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (seq);


ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_tx_hash_key UNIQUE (tx_hash);


ALTER TABLE ONLY public.outflows
    ADD CONSTRAINT outflows_pkey PRIMARY KEY (asset, day);


ALTER TABLE ONLY public.paid_counts
    ADD CONSTRAINT paid_counts_pkey PRIMARY KEY (wallet);


ALTER TABLE ONLY public.payouts
    ADD CONSTRAINT payouts_id_key UNIQUE (id);


ALTER TABLE ONLY public.payouts
    ADD CONSTRAINT payouts_pkey PRIMARY KEY (seq);


ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (asset);


ALTER TABLE ONLY public.prize_totals
    ADD CONSTRAINT prize_totals_pkey PRIMARY KEY (asset);


ALTER TABLE ONLY public.quests
    ADD CONSTRAINT quests_id_key UNIQUE (id);


ALTER TABLE ONLY public.quests
    ADD CONSTRAINT quests_pkey PRIMARY KEY (seq);


ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (seq);


ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_ref_key UNIQUE (ref);


ALTER TABLE ONLY public.reconciliation
    ADD CONSTRAINT reconciliation_pkey PRIMARY KEY (one);


ALTER TABLE ONLY public.rooms
    ADD CONSTRAINT rooms_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.rooms
    ADD CONSTRAINT rooms_seq_key UNIQUE (seq);


ALTER TABLE ONLY public.signin_nonces
    ADD CONSTRAINT signin_nonces_pkey PRIMARY KEY (nonce);


ALTER TABLE ONLY public.slots
    ADD CONSTRAINT slots_pkey PRIMARY KEY (wallet, number);


ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (step, start, wallet, asset, bucket);


ALTER TABLE ONLY public.user_tokens
    ADD CONSTRAINT user_tokens_pkey PRIMARY KEY (digest);


ALTER TABLE ONLY public.wallet_users
    ADD CONSTRAINT wallet_users_pkey PRIMARY KEY (user_id);


ALTER TABLE ONLY public.wallets
    ADD CONSTRAINT wallets_chain_address_key UNIQUE (chain, address);


ALTER TABLE ONLY public.wallets
    ADD CONSTRAINT wallets_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.webhook_endpoints
    ADD CONSTRAINT webhook_endpoints_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.webhook_retries
    ADD CONSTRAINT webhook_retries_pkey PRIMARY KEY (endpoint, event);


ALTER TABLE ONLY public.withdrawals
    ADD CONSTRAINT withdrawals_conversion_id_key UNIQUE (conversion_id);


ALTER TABLE ONLY public.withdrawals
    ADD CONSTRAINT withdrawals_pkey PRIMARY KEY (payout);


CREATE INDEX admissions_ip ON public.admissions USING btree (day, ip_hash) WHERE (ip_hash IS NOT NULL);


CREATE INDEX admissions_recipient ON public.admissions USING btree (day, recipient) WHERE (budget IS NOT NULL);


CREATE UNIQUE INDEX api_keys_name ON public.api_keys USING btree (name) WHERE (revoked_at IS NULL);


CREATE INDEX audit_log_subject ON public.audit_log USING btree (subject);


CREATE INDEX events_subject ON public.events USING btree (subject);


CREATE INDEX foreign_transfers_unmatched ON public.foreign_transfers USING btree (recipient) WHERE (payout IS NULL);


CREATE INDEX game_members_board ON public.game_members USING btree (game, best DESC, reached) WHERE (best IS NOT NULL);


CREATE INDEX games_due ON public.games USING btree (ends_at) WHERE (closed_at IS NULL);


CREATE UNIQUE INDEX games_one_in_play ON public.games USING btree (room) WHERE (closed_at IS NULL);


CREATE INDEX games_room ON public.games USING btree (room, seq);


CREATE INDEX journal_at ON public.journal USING brin (at) WITH (autosummarize='on');


CREATE INDEX journal_user_credits ON public.journal USING btree (credit COLLATE "C", id) WHERE (credit ~~ 'user:%'::text);


CREATE INDEX journal_user_debits ON public.journal USING btree (debit COLLATE "C", id) WHERE (debit ~~ 'user:%'::text);


CREATE INDEX ladder_ranks ON public.ladder_standings USING btree (week, points DESC, reached);


CREATE INDEX orders_pending ON public.orders USING btree (expires_at) WHERE (status = 'pending'::text);


CREATE INDEX orders_status ON public.orders USING btree (status, seq);


CREATE INDEX payouts_ended_recipient ON public.payouts USING btree (recipient, seq) WHERE (status = ANY (ARRAY['paid'::text, 'failed'::text, 'cancelled'::text]));


CREATE INDEX payouts_ended_slot ON public.payouts USING btree (wallet, slot) WHERE (status = ANY (ARRAY['paid'::text, 'failed'::text, 'cancelled'::text]));


CREATE INDEX payouts_internal ON public.payouts USING btree (debit, block) WHERE (debit ~~ 'wallet:%'::text);


CREATE INDEX payouts_queued ON public.payouts USING btree (wallet, asset, seq) WHERE (status = 'queued'::text);


CREATE INDEX payouts_review ON public.payouts USING btree (seq) WHERE needs_review;


CREATE INDEX payouts_sending ON public.payouts USING btree (wallet, slot) WHERE (status = 'sending'::text);


CREATE INDEX payouts_status ON public.payouts USING btree (status, seq);


CREATE INDEX payouts_top_ups ON public.payouts USING btree (recipient) WHERE (kind = 'top_up'::text);


CREATE INDEX payouts_top_ups_unpaid ON public.payouts USING btree (seq) WHERE ((kind = 'top_up'::text) AND (status <> 'paid'::text));


CREATE INDEX payouts_withdrawing ON public.payouts USING btree (seq) WHERE ((kind = 'withdrawal'::text) AND (status = ANY (ARRAY['held'::text, 'queued'::text, 'sending'::text])));


CREATE INDEX quests_open ON public.quests USING btree (seq) WHERE (status = 'open'::text);


CREATE INDEX receipts_outcome ON public.receipts USING btree (outcome, seq);


CREATE INDEX slots_live ON public.slots USING btree (wallet, number) WHERE live;


CREATE INDEX user_tokens_expiry ON public.user_tokens USING btree (expires_at);


CREATE INDEX webhook_retries_due ON public.webhook_retries USING btree (endpoint, due_at);


CREATE INDEX withdrawals_daily ON public.withdrawals USING btree (user_id, day) WHERE (conversion_id IS NULL);


CREATE INDEX withdrawals_history ON public.withdrawals USING btree (user_id, payout) WHERE (conversion_id IS NULL);


CREATE INDEX withdrawals_open ON public.withdrawals USING btree (chain_id, payout) WHERE (watched OR (anomaly IS NOT NULL));


CREATE TRIGGER admissions_add_up AFTER INSERT ON public.admissions REFERENCING NEW TABLE AS admitted FOR EACH STATEMENT EXECUTE FUNCTION public.add_admissions();


CREATE TRIGGER attempts_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.attempts FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('signed bytes are kept for ever');


CREATE TRIGGER audit_log_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_log FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('the audit log is append-only');


CREATE TRIGGER conversions_end_once BEFORE DELETE OR UPDATE ON public.conversions FOR EACH ROW WHEN ((old.ending IS NOT NULL)) EXECUTE FUNCTION public.refuse_change('a conversion that has ended never changes');


CREATE TRIGGER events_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.events FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('the feed is append-only');


CREATE TRIGGER games_close_once BEFORE DELETE OR UPDATE ON public.games FOR EACH ROW WHEN ((old.closed_at IS NOT NULL)) EXECUTE FUNCTION public.refuse_change('a game that has closed never changes');


CREATE TRIGGER games_keep_terms BEFORE UPDATE OF terms, secret, nonce ON public.games FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('a game keeps the terms and the secret with which it began');


CREATE TRIGGER journal_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.journal FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('the journal is append-only');


CREATE TRIGGER journal_moves_balances AFTER INSERT ON public.journal REFERENCING NEW TABLE AS entries FOR EACH STATEMENT EXECUTE FUNCTION public.apply_entries();


CREATE TRIGGER journal_usd_rate BEFORE INSERT ON public.journal FOR EACH ROW WHEN (((new.user_id IS NOT NULL) AND ((new.kind = 'receipt'::text) OR (new.ref ~~ 'withdrawal~%'::text) OR (new.ref ~~ 'conversion~%'::text)))) EXECUTE FUNCTION public.stamp_usd_rate();


CREATE TRIGGER ladder_points_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ladder_points FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('ids are remembered for ever');


CREATE TRIGGER ladder_weeks_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ladder_weeks FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('a week is paid once');


CREATE TRIGGER orders_paid_once BEFORE DELETE OR UPDATE ON public.orders FOR EACH ROW WHEN ((old.status = 'paid'::text)) EXECUTE FUNCTION public.refuse_change('a paid order never changes');


CREATE TRIGGER payouts_keep_terms BEFORE UPDATE ON public.payouts FOR EACH ROW WHEN ((((old.id <> new.id) OR (old.asset <> new.asset) OR (old.recipient <> new.recipient) OR (old.amount <> new.amount) OR (old.debit <> new.debit)) OR ((old.status = ANY (ARRAY['paid'::text, 'cancelled'::text])) AND (new.status <> old.status)))) EXECUTE FUNCTION public.refuse_change('what is owed, and what has ended, never changes');


CREATE TRIGGER payouts_one_live_slot BEFORE UPDATE ON public.payouts FOR EACH ROW WHEN (((old.status = 'sending'::text) AND ((new.status <> ALL (ARRAY['sending'::text, 'paid'::text])) OR ((new.wallet IS DISTINCT FROM old.wallet) OR (new.slot IS DISTINCT FROM old.slot))))) EXECUTE FUNCTION public.require_ended_slot();


CREATE TRIGGER payouts_remembered BEFORE DELETE OR TRUNCATE ON public.payouts FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change('ids are remembered for ever');


CREATE TRIGGER payouts_return_allowance AFTER UPDATE ON public.payouts FOR EACH ROW WHEN (((old.status = ANY (ARRAY['queued'::text, 'sending'::text])) AND (new.status = ANY (ARRAY['held'::text, 'failed'::text, 'cancelled'::text])))) EXECUTE FUNCTION public.return_allowance();


CREATE TRIGGER payouts_use_allowance AFTER UPDATE ON public.payouts FOR EACH ROW WHEN (((old.status = ANY (ARRAY['held'::text, 'failed'::text])) AND (new.status = ANY (ARRAY['sending'::text, 'paid'::text])) AND (new.debit !~~ 'wallet:%'::text) AND (new.kind <> ALL (ARRAY['sweep'::text, 'evacuation'::text])))) EXECUTE FUNCTION public.use_allowance();


CREATE TRIGGER quests_end_once BEFORE DELETE OR UPDATE ON public.quests FOR EACH ROW WHEN ((old.status <> 'open'::text)) EXECUTE FUNCTION public.refuse_change('a quest that has ended never changes');


CREATE TRIGGER slots_end_once BEFORE DELETE OR UPDATE ON public.slots FOR EACH ROW WHEN ((NOT old.live)) EXECUTE FUNCTION public.refuse_change('a slot that has ended never changes');


ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_wallet_slot_fkey FOREIGN KEY (wallet, slot) REFERENCES public.slots(wallet, number);


ALTER TABLE ONLY public.cursors
    ADD CONSTRAINT cursors_wallet_fkey FOREIGN KEY (wallet) REFERENCES public.wallets(name);


ALTER TABLE ONLY public.foreign_transfers
    ADD CONSTRAINT foreign_transfers_payout_fkey FOREIGN KEY (payout) REFERENCES public.payouts(seq);


ALTER TABLE ONLY public.game_members
    ADD CONSTRAINT game_members_game_fkey FOREIGN KEY (game) REFERENCES public.games(id);


ALTER TABLE ONLY public.games
    ADD CONSTRAINT games_room_fkey FOREIGN KEY (room) REFERENCES public.rooms(id);


ALTER TABLE ONLY public.gas_pardons
    ADD CONSTRAINT gas_pardons_payout_fkey FOREIGN KEY (payout) REFERENCES public.payouts(seq);


ALTER TABLE ONLY public.payouts
    ADD CONSTRAINT payouts_wallet_slot_fkey FOREIGN KEY (wallet, slot) REFERENCES public.slots(wallet, number);


ALTER TABLE ONLY public.wallets
    ADD CONSTRAINT wallets_successor_fkey FOREIGN KEY (successor) REFERENCES public.wallets(name);


ALTER TABLE ONLY public.webhook_retries
    ADD CONSTRAINT webhook_retries_endpoint_fkey FOREIGN KEY (endpoint) REFERENCES public.webhook_endpoints(name);


ALTER TABLE ONLY public.withdrawals
    ADD CONSTRAINT withdrawals_conversion_id_fkey FOREIGN KEY (conversion_id) REFERENCES public.conversions(id);


ALTER TABLE ONLY public.withdrawals
    ADD CONSTRAINT withdrawals_payout_fkey FOREIGN KEY (payout) REFERENCES public.payouts(seq);


