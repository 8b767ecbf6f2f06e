-- Follows bitmap.lua in the scripts that work on a window.
-- ARGV: ..., the numbers of its first and last slices, ...

-- Returns the keys of the window's bitmaps that exist, latest first.
local function bitmaps()
  local found = {}
  for n = tonumber(ARGV[3]), tonumber(ARGV[2]), -1 do
    local bitmap = slicePrefix .. digits(n)
    if redis.call('EXISTS', bitmap) == 1 then
      found[#found + 1] = bitmap
    end
  end
  return found
end

-- Calls visit with each ID whose bit is set in a bitmap of the window, latest first,
-- until it returns true for that ID. From ARGV[from] on are pairs of bucket and ID.
local function eachBit(from, visit)
  local ids = {}
  for i = from, #ARGV, 2 do
    local entry = redis.call('HGET', bucketPrefix .. ARGV[i], ARGV[i + 1])
    if entry then
      ids[#ids + 1] = {id = ARGV[i + 1], offset = string.match(entry, '%d+')}
    end
  end
  for _, bitmap in ipairs(#ids > 0 and bitmaps() or {}) do
    local gets, rest = {}, {}
    for i, each in ipairs(ids) do
      gets[3 * i - 2], gets[3 * i - 1], gets[3 * i] = 'GET', 'u1', each.offset
    end
    for i, bit in ipairs(redis.call('BITFIELD_RO', bitmap, unpack(gets))) do
      if bit == 0 or not visit(bitmap, ids[i].id, ids[i].offset) then
        rest[#rest + 1] = ids[i]
      end
    end
    ids = rest
  end
end

