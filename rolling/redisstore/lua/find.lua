-- Returns "ID SLICE" for each ID that is in a window, with the number of its latest slice.
-- ARGV: ..., then pairs of bucket and ID
local reply = {'ok'}
eachBit(4, function(bitmap, id)
  reply[#reply + 1] = id .. ' ' .. string.sub(bitmap, #slicePrefix + 1)
  return true
end)
return reply
