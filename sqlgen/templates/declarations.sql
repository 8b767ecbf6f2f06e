-- The functions of a pgsnow ID space, for sqlc to read. Written by "pgsnow sql declarations".
-- This is no migration: keep it out of their folder, and list it first under "schema" in sqlc.yaml.

DO $$ BEGIN RAISE 'this file is only for sqlc to read: install pgsnow with "pgsnow sql install"'; END $$;

CREATE SCHEMA IF NOT EXISTS {{.}};

-- They have no bodies, so PostgreSQL would never put one in place of the real function.
CREATE OR REPLACE FUNCTION {{.}}.next_id() RETURNS bigint;
CREATE OR REPLACE FUNCTION {{.}}.id_time(id bigint) RETURNS timestamptz;
CREATE OR REPLACE FUNCTION {{.}}.id_worker(id bigint) RETURNS integer;
CREATE OR REPLACE FUNCTION {{.}}.id_sequence(id bigint) RETURNS integer;
CREATE OR REPLACE FUNCTION {{.}}.min_id(t timestamptz) RETURNS bigint;
CREATE OR REPLACE FUNCTION {{.}}.max_id(t timestamptz) RETURNS bigint;
CREATE OR REPLACE FUNCTION {{.}}.id_to_crockford(id bigint) RETURNS text;
CREATE OR REPLACE FUNCTION {{.}}.id_from_crockford(code text) RETURNS bigint;

CREATE OR REPLACE FUNCTION {{.}}.grant_minting(role text) RETURNS void;
CREATE OR REPLACE FUNCTION {{.}}.revoke_minting(role text) RETURNS void;
CREATE OR REPLACE FUNCTION {{.}}.grant_reading(role text) RETURNS void;
CREATE OR REPLACE FUNCTION {{.}}.fence() RETURNS timestamptz;
CREATE OR REPLACE FUNCTION {{.}}.fence_until(until timestamptz) RETURNS timestamptz;
CREATE OR REPLACE FUNCTION {{.}}.reset_fence() RETURNS integer;
CREATE OR REPLACE FUNCTION {{.}}.set_worker_range(first integer, last integer) RETURNS void;
CREATE OR REPLACE FUNCTION {{.}}.initialize() RETURNS void;
CREATE OR REPLACE FUNCTION {{.}}.stop_nodes() RETURNS integer;

-- These exist only after the migration from "pgsnow sql keys".
CREATE SCHEMA IF NOT EXISTS pgsnow_keys;
CREATE OR REPLACE FUNCTION pgsnow_keys.mask(prefix text, id bigint) RETURNS text;
CREATE OR REPLACE FUNCTION pgsnow_keys.unmask(prefix text, key text) RETURNS bigint;
