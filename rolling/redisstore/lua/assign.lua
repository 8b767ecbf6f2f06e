-- Finds the offsets of IDs, giving new ones the next that is free, and keeps
-- the dictionary alive for longer than any bitmap.
-- ARGV: ..., fresh random text, the cap, then pairs of bucket and ID
-- Returns the generation and the entries (offset:stamp), with -1 for an ID that does not fit.
local function onAllBuckets(command, ...)
  for n = 0, 255 do
    redis.call(command, bucketPrefix .. string.format('%02x', n), ...)
  end
end

-- Tells whether a dictionary that has lost its head left buckets behind, without
-- visiting all 256. Only one that v0.1 made can lack bucket 00.
local function anyLeftovers()
  local buckets = {bucketPrefix .. '00'}
  for i = 9, #ARGV, 2 do
    buckets[#buckets + 1] = bucketPrefix .. ARGV[i]
  end
  return redis.call('EXISTS', unpack(buckets)) > 0
end

-- Buckets get a second more than the head, so that they never go first.
local left = generation and redis.call('PTTL', head) or 0
if left < lifetime * 1.25 then
  left = math.floor(lifetime * 1.5)
  if generation then
    onAllBuckets('PEXPIRE', digits(left + 1000))
  else
    if anyLeftovers() then
      onAllBuckets('UNLINK')
    end
    generation, size = ARGV[7], 0
    redis.call('HSET', head, 'generation', generation, 'slice', ARGV[1], 'size', 0)
  end
  redis.call('HSET', bucketPrefix .. '00', '', '')
  redis.call('PEXPIRE', bucketPrefix .. '00', digits(left + 1000))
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
