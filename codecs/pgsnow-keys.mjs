// @ts-check
// pgsnow's keys in JavaScript: decimal, prefixed and masked.
//
// Copy this file into your server's code. It needs only Node. An ID is always a
// bigint, because a Number would round it to another row's ID.
// The format is in pgsnow's docs/key-format.md.
//
//     const users = masked("usr", new Mask(process.env.PGSNOW_MASK_SECRET));
//     const key = users.format(1541815603606036480n);
//     users.parse(key); // 1541815603606036480n

import { Buffer } from "node:buffer";
import { createCipheriv, createDecipheriv, createHash } from "node:crypto";

const MAX_ID = 2n ** 63n - 1n;
const DIGITS = "0123456789abcdefghjkmnpqrstvwxyz";

/** A text is no key of this form, or a bigint is no ID. */
export class InvalidID extends Error {}

/** A prefix or a list of secrets is malformed. That is no client's fault. */
export class InvalidForm extends Error {}

/**
 * @typedef {object} Form
 * @property {(id: bigint) => string} format Returns the key of an ID.
 * @property {(key: string) => bigint} parse Returns the ID in a key, or throws InvalidID.
 */

/** @typedef {{ start: bigint, secrets: Buffer[] }} Span The first of its secrets writes, and all read. */

/**
 * The secrets are kept outside their Mask, so that logging one does not show them.
 * @type {WeakMap<Mask, Span[]>}
 */
const spansOf = new WeakMap();

/** The secrets of masked keys. No error shows one. */
export class Mask {
  /** @param {string | undefined} secrets A list such as "OLD,NEW@ID". */
  constructor(secrets = "") {
    /** @type {Span[]} */
    const spans = [];
    for (const [i, entry] of (secrets.match(/[^\s,]+/g) || []).entries()) {
      const match = /^((?:[0-9a-fA-F]{16}){2,4})(?:@(.*))?$/.exec(entry);
      if (!match) throw new InvalidForm(`secret ${i + 1}: want 32, 48 or 64 hexadecimal digits`);
      const start = match[2] === undefined ? 0n : fromDecimal(match[2]);
      if (start === undefined) throw new InvalidForm(`secret ${i + 1} has no ID after its "@"`);
      if (i === 0 ? start > 0n : start < spans[0].start) {
        throw new InvalidForm(`secret ${i + 1}: the first start must be 0, and starts must not descend`);
      }
      if (i === 0 || start > spans[0].start) spans.unshift({ start, secrets: [] }); // the newest comes first
      spans[0].secrets.push(Buffer.from(match[1], "hex"));
    }
    if (spans.length === 0) throw new InvalidForm("the secret is empty");
    spansOf.set(this, spans);
  }
}

/**
 * The form 1541815603606036480.
 * @type {Form}
 */
export const decimal = {
  format: (id) => checked(id).toString(),
  parse(key) {
    const id = fromDecimal(key);
    if (id === undefined) throw new InvalidID(`invalid key: want a string of decimal digits, up to ${MAX_ID}`);
    return id;
  },
};

/**
 * Returns the form usr_1asd13xh1f800.
 * @param {string} prefix
 * @returns {Form}
 */
export function prefixed(prefix) {
  checkPrefix(prefix);
  return { format: (id) => write(prefix, checked(id), 13), parse: (key) => read(prefix, key, 13) };
}

/**
 * Returns the form usr_6n6x88tv1n1jeh3hv5m1rwhf7r.
 * @param {string} prefix
 * @param {Mask} mask
 * @returns {Form}
 */
export function masked(prefix, mask) {
  checkPrefix(prefix);
  const spans = spansOf.get(mask);
  if (!spans) throw new InvalidForm("a masked form needs a Mask");
  const tag = createHash("sha256").update(prefix).digest().readBigUInt64BE(0);
  /** @type {(id: bigint) => Span} */
  const spanOf = (id) => spans.filter((span) => span.start <= id)[0];
  return {
    format(id) {
      const [writer] = spanOf(checked(id)).secrets;
      return write(prefix, crypt(createCipheriv, writer, (id << 64n) | tag), 26);
    },
    parse(key) {
      const block = read(prefix, key, 26);
      for (const span of spans) {
        for (const reader of span.secrets) {
          const plain = crypt(createDecipheriv, reader, block);
          const id = plain >> 64n;
          if (BigInt.asUintN(64, plain) === tag && id <= MAX_ID && spanOf(id) === span) return id;
        }
      }
      throw new InvalidID("invalid key: it is mistyped, or was not made with these secrets");
    },
  };
}

/**
 * Passes one block of 128 bits through AES.
 * @param {typeof createCipheriv | typeof createDecipheriv} create
 * @param {Buffer} secret
 * @param {bigint} block
 * @returns {bigint}
 */
function crypt(create, secret, block) {
  const cipher = create(`aes-${secret.length * 8}-ecb`, secret, null);
  cipher.setAutoPadding(false);
  return BigInt("0x" + cipher.update(Buffer.from(block.toString(16).padStart(32, "0"), "hex")).toString("hex"));
}

/** @type {(id: bigint) => bigint} */
function checked(id) {
  if (typeof id !== "bigint") throw new TypeError(`an ID is a bigint, not a ${typeof id}`);
  if (id < 0n || id > MAX_ID) throw new InvalidID(`an ID lies between 0 and ${MAX_ID}`);
  return id;
}

/** @type {(prefix: string) => void} */
function checkPrefix(prefix) {
  if (typeof prefix !== "string" || !/^[a-z]([a-z0-9_]{0,61}[a-z0-9])?$/.test(prefix)) {
    throw new InvalidForm("a prefix is up to 63 of a-z, 0-9 and _, with a letter first and no _ last");
  }
}

/** @type {(text: string) => bigint | undefined} */
function fromDecimal(text) {
  const match = typeof text === "string" && /^0*([0-9]{1,19})$/.exec(text);
  return match && BigInt(match[1]) <= MAX_ID ? BigInt(match[1]) : undefined;
}

/** @type {(prefix: string, value: bigint, length: number) => string} */
function write(prefix, value, length) {
  return prefix + "_" + value.toString(32).padStart(length, "0").replace(/./g, (digit) => DIGITS[parseInt(digit, 32)]);
}

/** @type {(prefix: string, key: string, length: number) => bigint} */
function read(prefix, key, length) {
  // The first character holds two zero bits.
  if (typeof key !== "string" || !new RegExp(`^${prefix}_[0-7][${DIGITS}]{${length - 1}}$`).test(key)) {
    throw new InvalidID(`invalid key: want ${prefix}_ and ${length} characters`);
  }
  return [...key.slice(-length)].reduce((value, digit) => value * 32n + BigInt(DIGITS.indexOf(digit)), 0n);
}
