ALTER TABLE charges ADD COLUMN invoice_slot timestamptz;
CREATE INDEX uninvoiced ON charges (account) WHERE invoice_slot IS NULL;

CREATE TABLE invoices (
    slot       timestamptz,
    account    text,
    cents      bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (slot, account)
);

CREATE TABLE invoice_runs (
    slot        timestamptz NOT NULL,
    attempt     int NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
