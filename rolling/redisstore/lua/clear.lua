-- Clears the bits of IDs in a window. Given a new generation, it also takes them
-- out of the dictionary, and so must void the offsets that callers have cached.
-- ARGV: ..., the new generation or '', then pairs of bucket and ID
eachBit(5, function(bitmap, _, offset)
  redis.call('SETBIT', bitmap, offset, 0)
end)
if ARGV[4] ~= '' then
  for i = 5, #ARGV, 2 do
    if redis.call('HDEL', bucketPrefix .. ARGV[i], ARGV[i + 1]) == 1 and generation then
      redis.call('HSET', head, 'generation', ARGV[4])
    end
  end
end
return {'ok'}
