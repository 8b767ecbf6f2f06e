// @ts-check
// Holds pgsnow-keys.mjs to vectors.json. Run it in this folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { inspect } from "node:util";

import { decimal, InvalidForm, InvalidID, Mask, masked, prefixed } from "./pgsnow-keys.mjs";

const vectors = JSON.parse(readFileSync("vectors.json", "utf8"));
const mask = new Mask(vectors.secrets.aes128);
const forms = [decimal, prefixed("usr"), masked("usr", mask)];

/** @type {(vector: Record<string, string>) => import("./pgsnow-keys.mjs").Form} */
function formOf({ form, prefix, secrets }) {
  if (form === "masked") return masked(prefix, new Mask(vectors.secrets[secrets]));
  return form === "prefixed" ? prefixed(prefix) : decimal;
}

test("writes", () => {
  for (const vector of vectors.valid) assert.equal(formOf(vector).format(BigInt(vector.id)), vector.key);
});

test("reads", () => {
  for (const vector of [...vectors.valid, ...vectors.read_only]) assert.equal(formOf(vector).parse(vector.key), BigInt(vector.id));
});

test("refuses keys", () => {
  for (const vector of vectors.invalid_keys) assert.throws(() => formOf(vector).parse(vector.key), InvalidID, vector.why);
});

test("refuses IDs", () => {
  for (const form of forms) {
    for (const id of vectors.invalid_ids) assert.throws(() => form.format(BigInt(id)), InvalidID);
  }
});

test("takes no Number, which may have been rounded", () => {
  for (const form of forms) {
    assert.throws(() => form.format(JSON.parse("42")), TypeError);
    assert.throws(() => form.parse(JSON.parse("42")), InvalidID);
  }
});

test("refuses prefixes", () => {
  for (const prefix of vectors.invalid_prefixes) {
    assert.throws(() => prefixed(prefix), InvalidForm);
    assert.throws(() => masked(prefix, mask), InvalidForm);
  }
});

test("refuses secrets, and never shows one", () => {
  for (const { text, why } of vectors.invalid_secrets) {
    assert.throws(() => new Mask(text), (error) => error instanceof InvalidForm && !/[0-9a-f]{6}/.test(error.message), why);
  }
  assert.throws(() => new Mask(undefined), InvalidForm);
  assert.equal(inspect(mask, { showHidden: true }), "Mask {}");
});
