-- Makes or renews a counter's claim to its retention, and removes those that have lapsed.
-- KEYS: the hash of claims, from a retention to SINCE:UNTIL
-- ARGV: the retention, since, until and now, in microseconds; the hash's lifetime in ms
local claims, retention, since, lapses = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

local fields = redis.call('HGETALL', claims)
for i = 1, #fields, 2 do
  local storedSince, storedLapses = string.match(fields[i + 1], '(.*):(.*)')
  if fields[i] == retention then
    since = storedSince
    if tonumber(storedLapses) > tonumber(lapses) then
      lapses = storedLapses
    end
  elseif tonumber(storedLapses) < tonumber(ARGV[4]) then
    redis.call('HDEL', claims, fields[i])
  end
end
redis.call('HSET', claims, retention, since .. ':' .. lapses)
if redis.call('PTTL', claims) < tonumber(ARGV[5]) then
  redis.call('PEXPIRE', claims, ARGV[5])
end
return 0
