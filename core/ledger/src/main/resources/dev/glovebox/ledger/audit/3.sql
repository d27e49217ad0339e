-- The id of the key whose budget a record draws on, and each key's sum. AuditRow.size gives the same sizes.
ALTER TABLE audit ADD COLUMN payer TEXT;
CREATE TABLE usage (payer TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TRIGGER charge AFTER INSERT ON audit WHEN new.payer IS NOT NULL BEGIN
    INSERT INTO usage VALUES (new.payer, 256 + octet_length(new.subject || new.details || ifnull(new.rule, '')))
    ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER refund AFTER DELETE ON audit WHEN old.payer IS NOT NULL BEGIN
    UPDATE usage SET bytes = bytes - 256 - octet_length(old.subject || old.details || ifnull(old.rule, ''))
    WHERE payer = old.payer;
    DELETE FROM usage WHERE payer = old.payer AND bytes <= 0;
END;

-- The records that wait for an end. Retention may remove a start before its end, so this has what the end needs.
CREATE TABLE unended (
    seq INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    action TEXT NOT NULL,
    key TEXT,
    payer TEXT,
    sandbox TEXT,
    subject TEXT NOT NULL,
    pid INTEGER
) STRICT;

-- Each sandbox that exists or has records, in the order of their creation.
CREATE TABLE sandboxes (
    id TEXT NOT NULL UNIQUE,
    name TEXT,
    parent TEXT,
    snapshot TEXT,
    removed INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX sandboxes_by_name ON sandboxes (name) WHERE name IS NOT NULL;
CREATE INDEX sandboxes_by_parent ON sandboxes (parent) WHERE parent IS NOT NULL;
CREATE INDEX sandboxes_present ON sandboxes (id) WHERE removed = 0;

INSERT OR IGNORE INTO sandboxes
SELECT sandbox, NULL, details ->> 'parent', details ->> 'from', 1 FROM audit NOT INDEXED
WHERE action = 'sandbox.create' AND json_valid(details) ORDER BY seq;

CREATE TRIGGER created AFTER INSERT ON audit WHEN new.action = 'sandbox.create' BEGIN
    INSERT OR IGNORE INTO sandboxes
    VALUES (new.sandbox, new.details ->> 'sandboxName', new.details ->> 'parent', new.details ->> 'from', 0);
END;

CREATE TRIGGER removed AFTER INSERT ON audit WHEN new.action = 'sandbox.remove' BEGIN
    UPDATE sandboxes SET removed = 1 WHERE id = new.sandbox;
END;
