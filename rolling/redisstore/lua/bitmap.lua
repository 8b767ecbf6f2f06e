-- Starts every script on a scope's bitmaps and dictionary. Each returns its
-- outcome, and then what it found.
-- KEYS: the dictionary's head, a scratch key
-- ARGV: the slice in ms, ...
--
-- The scope's other keys share the head's cluster slot, and are named here, since
-- sending hundreds for each scope would cost more than the work. The scratch key
-- never exists, so while that slot moves a cluster refuses the whole script.
local head = KEYS[1]
local bucketPrefix, slicePrefix = string.sub(head, 1, -5) .. 'ids:', string.sub(head, 1, -5) .. 'slice:'

-- Some releases of Redis pass the number 100000000 to a command as 1e+8.
local function digits(n)
  return string.format('%.0f', n)
end

local generation, slice, size = unpack(redis.call('HMGET', head, 'generation', 'slice', 'size'))
if slice and slice ~= ARGV[1] then
  return {'slice', slice}
end

