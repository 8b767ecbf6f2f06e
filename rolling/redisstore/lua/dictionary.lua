-- Follows bitmap.lua in the scripts that add IDs.
-- ARGV: ..., the generation, the witness's bucket, ID and entry, the least lifetime in ms, ...
local lifetime = tonumber(ARGV[6])

-- The offsets that the caller has cached may be void. A dictionary that expired
-- and was made again, or had an ID erased, has another generation. One that lost
-- its latest entries, in a failover, has lost the witness: the caller's highest.
-- The random stamp in an entry tells even if the witness gets its offset again.
if ARGV[2] ~= '' and (generation ~= ARGV[2] or redis.call('HGET', bucketPrefix .. ARGV[3], ARGV[4]) ~= ARGV[5]) then
  return {'stale'}
end

