// Package snowflake holds Snowflake IDs and the arithmetic on them. It does no
// I/O and mints nothing live: that is the job of package idprovider.
//
// An [ID] is a non-negative int64. It is a bigint to PostgreSQL, decimal as
// text and a string in JSON. [NullID] is its nullable form and [IDs] its array.
// An [Encoding] writes it in other alphabets.
//
// A [Key] is the key of one entity, and [Keys] its array. It is the same bigint
// to PostgreSQL, and everywhere else a string in the entity's [Form]: decimal,
// [Prefixed] or [Masked]. An [Of] is such a key in 8 bytes, for code that never
// meets a request, and [ListOf] its array.
//
// An ID does not know its epoch. A [Layout] says what its bits mean: it gives
// an ID's time, worker and sequence, and the ID bounds of a time. A [Backdater]
// gives old rows IDs that carry their own times.
package snowflake
