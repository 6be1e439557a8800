-- A room is active exactly while it has a game in play, so it has no status of its own to get wrong.
CREATE TABLE rooms (
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id          text COLLATE "C" PRIMARY KEY,
    first_terms jsonb NOT NULL,  -- what a repeated create is compared with
    terms       jsonb NOT NULL,
    games       bigint NOT NULL DEFAULT 0
);

-- A sealed game is revealing and settling only inside the transaction that closes it.
CREATE TABLE games (
    seq          bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id           text COLLATE "C" PRIMARY KEY,
    room         text COLLATE "C" NOT NULL REFERENCES rooms,
    terms        jsonb NOT NULL,
    secret       text[],
    nonce        text,
    started_at   timestamptz NOT NULL,
    status       text NOT NULL CHECK (status IN ('gathering', 'open', 'settled', 'voided')),
    ends_at      timestamptz NOT NULL,  -- while gathering, the deadline for filling up
    pool         numeric(78) NOT NULL,
    members      integer NOT NULL,
    plays        bigint NOT NULL,
    closed_at    timestamptz,
    needs_review boolean NOT NULL DEFAULT false,
    CHECK ((closed_at IS NULL) = (status IN ('gathering', 'open')))
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX games_one_in_play ON games (room) WHERE closed_at IS NULL;
CREATE INDEX games_due ON games (ends_at) WHERE closed_at IS NULL;
CREATE INDEX games_room ON games (room, seq);
CREATE TRIGGER games_close_once BEFORE UPDATE OR DELETE ON games FOR EACH ROW WHEN (OLD.closed_at IS NOT NULL)
    EXECUTE FUNCTION refuse_change('a game that has closed never changes');
CREATE TRIGGER games_keep_terms BEFORE UPDATE OF terms, secret, nonce ON games
    EXECUTE FUNCTION refuse_change('a game keeps the terms and the secret with which it began');

-- Written only by whoever holds the game's row.
CREATE TABLE game_members (
    game    text COLLATE "C" REFERENCES games,
    user_id text COLLATE "C",
    best    bigint,
    reached bigint,  -- which of the game's plays set the best
    PRIMARY KEY (game, user_id)
);
CREATE INDEX game_members_board ON game_members (game, best DESC, reached) WHERE best IS NOT NULL;

-- The joins that came with an id.
CREATE TABLE game_joins (
    id      text COLLATE "C" PRIMARY KEY,
    room    text COLLATE "C" NOT NULL,
    user_id text NOT NULL,
    game    text COLLATE "C" NOT NULL
);

CREATE TABLE game_plays (
    kind    text COLLATE "C" CHECK (kind IN ('guess', 'score')),
    id      text COLLATE "C",
    game    text COLLATE "C" NOT NULL,
    user_id text NOT NULL,
    codes   jsonb,
    score   bigint NOT NULL CHECK (score >= 0),
    PRIMARY KEY (kind, id)
);

CREATE TABLE game_prizes (
    game    text COLLATE "C",
    rank    integer,
    user_id text NOT NULL,
    amount  numeric(78) NOT NULL CHECK (amount >= 0),
    PRIMARY KEY (game, rank)
);

CREATE TABLE prize_totals (
    asset text PRIMARY KEY,
    total numeric NOT NULL
);
