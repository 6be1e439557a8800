-- An endpoint's place in the event feed. Each event up to the cursor was delivered, is unwanted, or is in retries.
CREATE TABLE webhook_endpoints (
    name          text PRIMARY KEY,
    cursor        bigint NOT NULL,
    round         bigint NOT NULL DEFAULT 0,  -- raised by each claim and replay; only the newest round is recorded
    lease_until   timestamptz NOT NULL DEFAULT '-infinity',
    failures      int NOT NULL DEFAULT 0,  -- rounds in a row that tried new events and delivered nothing
    resting_until timestamptz NOT NULL DEFAULT '-infinity',  -- no new event is tried before this
    failing_since timestamptz,
    last_error    text,
    delivered     bigint NOT NULL DEFAULT 0,
    delivered_at  timestamptz
);

CREATE TABLE webhook_retries (
    endpoint text REFERENCES webhook_endpoints,
    event    bigint,
    tries    int NOT NULL,
    since    timestamptz NOT NULL DEFAULT now(),
    due_at   timestamptz,  -- null once given up on, until a person replays it
    PRIMARY KEY (endpoint, event)
);
CREATE INDEX webhook_retries_due ON webhook_retries (endpoint, due_at);
