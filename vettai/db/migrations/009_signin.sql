CREATE TABLE signin_nonces (
    nonce      text COLLATE "C" PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- Everyone who has ever signed in. A transfer from such an address is a deposit.
CREATE TABLE wallet_users (
    user_id text COLLATE "C" PRIMARY KEY
);

CREATE TABLE user_tokens (
    digest         bytea PRIMARY KEY,
    address        text NOT NULL,
    expires_at     timestamptz NOT NULL,
    contract_check bytea  -- for a contract wallet, the ERC-1271 call that a chain must pass to be withdrawn to
);
CREATE INDEX user_tokens_expiry ON user_tokens (expires_at);
