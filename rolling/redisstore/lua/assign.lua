-- Finds the offsets of IDs, giving new ones the next that is free, and keeps
-- the dictionary alive for longer than any bitmap.
-- ARGV: ..., fresh random text, the cap, then pairs of bucket and ID
-- Returns the generation and the entries (offset:stamp), with -1 for an ID that does not fit.
local function allBuckets()
  local hex, names = {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'}, {}
  for high = 1, 16 do
    for low = 1, 16 do
      names[high * 16 + low - 16] = bucketPrefix .. hex[high] .. hex[low]
    end
  end
  return names
end

-- Buckets get a second more than the head, so that they never go first.
local left = redis.call('PTTL', head)
if left < lifetime * 1.25 then
  left = math.floor(lifetime * 1.5)
  if generation then
    for _, bucket in ipairs(allBuckets()) do
      redis.call('PEXPIRE', bucket, digits(left + 1000))
    end
  else
    generation, size = ARGV[7], 0
    redis.call('UNLINK', unpack(allBuckets()))
    redis.call('HSET', head, 'generation', generation, 'slice', ARGV[1], 'size', 0)
  end
  redis.call('PEXPIRE', head, digits(left))
end

local reply, cap, extended = {'ok', generation}, tonumber(ARGV[8]), {}
size = tonumber(size)
for i = 9, #ARGV, 2 do
  local bucket, id = bucketPrefix .. ARGV[i], ARGV[i + 1]
  local entry = redis.call('HGET', bucket, id)
  if not entry and size < cap then
    size = redis.call('HINCRBY', head, 'size', 1)
    entry = digits(size - 1) .. ':' .. string.sub(ARGV[7], -6)
    redis.call('HSET', bucket, id, entry)
    if not extended[bucket] then
      extended[bucket] = redis.call('PEXPIRE', bucket, digits(left + 1000))
    end
  end
  reply[#reply + 1] = entry or '-1'
end
return reply
