-- Raises the times of IDs in a sorted set. A script, so that no key is ever
-- left without an expiry.
-- KEYS: the set
-- ARGV: its lifetime in ms, the latest expired time, the most IDs to remove,
--       then pairs of time and ID
local set, lifetime, expired, limit = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

redis.call('ZADD', set, 'GT', unpack(ARGV, 4))
local left = redis.call('PTTL', set) -- negative if the set is new
if left < tonumber(lifetime) then
  redis.call('PEXPIRE', set, lifetime)
end

local n = 0
if limit > 0 and left >= 0 then
  n = math.min(limit, redis.call('ZCOUNT', set, '-inf', expired))
end
if n > 0 then
  redis.call('ZREMRANGEBYRANK', set, 0, n - 1)
end
return n
