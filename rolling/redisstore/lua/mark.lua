-- Sets bits in the bitmaps of time slices.
-- ARGV: ..., then for each slice its number, its lifetime in ms, a count, and that many offsets
if redis.call('PTTL', head) < lifetime then
  return {'expiring'}
end

local at = 7
while at < #ARGV do
  local bitmap, count = slicePrefix .. ARGV[at], tonumber(ARGV[at + 2])
  for i = at + 3, at + 2 + count do
    redis.call('SETBIT', bitmap, ARGV[i], 1)
  end
  if redis.call('PTTL', bitmap) < tonumber(ARGV[at + 1]) then
    redis.call('PEXPIRE', bitmap, ARGV[at + 1])
  end
  at = at + 3 + count
end
return {'ok'}
