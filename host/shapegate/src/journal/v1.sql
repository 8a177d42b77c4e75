-- Format version 1. Never edit this file: a change is a further migration.

-- Counts. Each is kept at several resolutions: a row covers `step` seconds from `time` (Unix time).

CREATE TABLE outcomes (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, mode TEXT, outcome TEXT,
    exchanges INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    reasks INTEGER NOT NULL,
    reask_tokens INTEGER NOT NULL,
    reask_micros INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, mode, outcome)
) WITHOUT ROWID;

-- A histogram of the time spent in shapegate itself: `micros` is the middle of a bucket.
CREATE TABLE overheads (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, micros INTEGER,
    exchanges INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, micros)
) WITHOUT ROWID;

-- Answers of first attempts, of which `fields` and `codes` count a part.
CREATE TABLE answers (
    step INTEGER, time INTEGER, contract TEXT, model TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model)
) WITHOUT ROWID;

CREATE TABLE fields (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, path TEXT,
    changed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    reasked INTEGER NOT NULL,      -- failed, and the same model answered again
    fixed INTEGER NOT NULL,        -- and then got this field right
    rescued INTEGER NOT NULL,      -- failed, and only another model got it right
    unanswered INTEGER NOT NULL,   -- failed, and the app got no good answer
    reask_tokens INTEGER NOT NULL, -- an exchange's are split evenly between its failed fields
    first_failure INTEGER,
    PRIMARY KEY (step, time, contract, model, path)
) WITHOUT ROWID;

CREATE TABLE codes (
    step INTEGER, time INTEGER, contract TEXT, model TEXT, path TEXT,
    kind TEXT, -- violation or change
    code TEXT,
    answers INTEGER NOT NULL,
    PRIMARY KEY (step, time, contract, model, path, kind, code)
) WITHOUT ROWID;

-- The names and types of the fields of a recent schema of each contract.
CREATE TABLE outlines (
    contract TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    outline TEXT NOT NULL
);

-- One row for each exchange that was not plainly valid.
CREATE TABLE exchanges (
    id TEXT NOT NULL UNIQUE,
    time INTEGER NOT NULL,
    contract TEXT NOT NULL,
    model TEXT NOT NULL,
    outcome TEXT NOT NULL,
    grave INTEGER NOT NULL, -- degraded, invalid, rejected or failed
    size INTEGER NOT NULL,
    failures TEXT NOT NULL, -- [[contract, path], ...] of the first attempt
    entry TEXT NOT NULL,    -- JSON, as in the log
    captures TEXT,          -- JSON Lines, as `shapegate replay` reads them
    place INTEGER PRIMARY KEY
);
CREATE INDEX exchanges_by_time ON exchanges (time);
CREATE INDEX exchanges_by_weight ON exchanges (grave, place, size);
CREATE INDEX exchanges_with_captures ON exchanges (place) WHERE captures IS NOT NULL;
