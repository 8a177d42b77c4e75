-- Format version 2. Never edit this file: a change is a further migration.

-- Every count gains `app` in its key. It is empty for an app that gave no name, as all did before.

ALTER TABLE outcomes RENAME TO old;
CREATE TABLE outcomes (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT,
    mode TEXT, outcome TEXT, reason TEXT,
    exchanges INTEGER NOT NULL,
    upstream_errors INTEGER NOT NULL, -- exchanges whose last attempt the upstream refused or failed
    tokens INTEGER NOT NULL,          -- those that were reported
    unreported INTEGER NOT NULL,      -- calls whose tokens were not
    reasks INTEGER NOT NULL,
    reask_tokens INTEGER NOT NULL,
    reask_micros INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, mode, outcome, reason)
) WITHOUT ROWID;
INSERT INTO outcomes SELECT step, time, contract, model, '', mode, outcome, '',
    exchanges, 0, tokens, 0, reasks, reask_tokens, reask_micros FROM old;
DROP TABLE old;

ALTER TABLE overheads RENAME TO old;
CREATE TABLE overheads (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, micros INTEGER,
    exchanges INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, micros)
) WITHOUT ROWID;
INSERT INTO overheads SELECT step, time, contract, model, '', micros, exchanges FROM old;
DROP TABLE old;

ALTER TABLE answers RENAME TO old;
CREATE TABLE answers (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app)
) WITHOUT ROWID;
INSERT INTO answers SELECT step, time, contract, model, '', answers FROM old;
DROP TABLE old;

ALTER TABLE fields RENAME TO old;
CREATE TABLE fields (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, path TEXT,
    changed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    reasked INTEGER NOT NULL,      -- failed, and the same model answered again
    reasks INTEGER NOT NULL,       -- how often it did, until it got this field right
    fixed INTEGER NOT NULL,        -- and how often it did get it right
    escalated INTEGER NOT NULL,    -- failed, was not fixed, and another model answered
    rescued INTEGER NOT NULL,      -- and that one got it right
    unanswered INTEGER NOT NULL,   -- failed, and the app got no good answer
    reask_tokens INTEGER NOT NULL, -- an exchange's are split evenly between its failed fields
    disagreed INTEGER NOT NULL,    -- the model in `confirm` had another value
    first_failure INTEGER,
    last_failure INTEGER,
    PRIMARY KEY (step, time, contract, model, app, path)
) WITHOUT ROWID;
-- Version 1 gives only the least that `reasks` and `escalated` can be, and the most for `last_failure`.
INSERT INTO fields SELECT step, time, contract, model, '', path,
    changed, failed, reasked, reasked, fixed, rescued, rescued, unanswered, reask_tokens, 0,
    first_failure, iif(failed > 0, min(time + step - 1, unixepoch()), NULL) FROM old;
DROP TABLE old;

ALTER TABLE codes RENAME TO old;
CREATE TABLE codes (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, path TEXT,
    kind TEXT, -- violation or change
    code TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, path, kind, code)
) WITHOUT ROWID;
INSERT INTO codes SELECT step, time, contract, model, '', path, kind, code, answers FROM old;
DROP TABLE old;

-- Calls to upstreams. Here alone, `model` is the one that was called, not the one that the app asked for.
CREATE TABLE calls (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, upstream TEXT,
    kind TEXT,  -- first, reask or opinion
    error TEXT, -- empty if there was none
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    unreported INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, upstream, kind, error)
) WITHOUT ROWID;

-- Whatever else is counted by a name: a `comparison` by its result, a `plugin-failure` by its plugin.
CREATE TABLE events (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, kind TEXT, name TEXT,
    events INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, kind, name)
) WITHOUT ROWID;

-- First answers of `contract`, by what it made of them and what its shadow did.
CREATE TABLE shadows (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, shadow TEXT,
    live_outcome TEXT, outcome TEXT, reason TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, shadow, live_outcome, outcome, reason)
) WITHOUT ROWID;

-- Those that only the shadow refused. An answer counts once for a path, under its first code.
CREATE TABLE shadow_fields (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, app TEXT, shadow TEXT, path TEXT, code TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, app, shadow, path, code)
) WITHOUT ROWID;

-- 0 and 1 mean what they did. 2 is a valid exchange that `capture_valid` kept.
ALTER TABLE exchanges RENAME COLUMN grave TO kind;
ALTER TABLE exchanges ADD COLUMN app TEXT NOT NULL DEFAULT '';
ALTER TABLE exchanges ADD COLUMN fallback TEXT; -- the JSON that a degraded exchange's app got
