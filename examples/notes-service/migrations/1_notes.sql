CREATE EXTENSION pgcrypto;

CREATE TABLE users (
    name text PRIMARY KEY,
    password_hash text NOT NULL
);

CREATE TABLE sessions (
    token text PRIMARY KEY DEFAULT gen_random_uuid(),
    name text NOT NULL REFERENCES users
);

CREATE TABLE notes (
    id text PRIMARY KEY DEFAULT gen_random_uuid(),
    owner text NOT NULL REFERENCES users,
    text text NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
);
