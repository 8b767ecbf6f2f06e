-- Counts the bits that are set in any of a window's bitmaps.
local union, keys = KEYS[2], bitmaps()

-- BITOP works a word at a time only on up to 16 keys, none of them empty.
for i = 1, #keys, 15 do
  local sofar = i == 1 and keys[1] or union
  redis.call('BITOP', 'OR', union, sofar, unpack(keys, i, math.min(i + 14, #keys)))
end
local count = redis.call('BITCOUNT', union)
redis.call('DEL', union)
return {'ok', digits(count)}
