-- A charge with no booked_at is in the queue.
CREATE TABLE charges (
    id          text PRIMARY KEY,
    account     text NOT NULL,
    cents       bigint NOT NULL,
    accepted_at timestamptz NOT NULL DEFAULT now(),
    booked_at   timestamptz,
    tariff      text,
    tax_cents   bigint
);
CREATE INDEX queue ON charges (accepted_at) WHERE booked_at IS NULL;

CREATE TABLE balances (
    account text PRIMARY KEY,
    cents   bigint NOT NULL
);

CREATE TABLE outbox (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    charge text NOT NULL
);

-- Other services read the feed by position, which has no gaps.
CREATE TABLE feed (
    position bigint PRIMARY KEY,
    charge   text NOT NULL,
    token    bigint NOT NULL
);

-- One row: the highest fencing token that has written to the feed.
CREATE TABLE fence (token bigint NOT NULL);
INSERT INTO fence VALUES (0);
