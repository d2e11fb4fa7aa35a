-- Runs from before a time that are in all the given indexes and have all the words, newest first,
-- with what a listing shows of each.
-- It walks a bounded stretch of the smallest index, and also gives the time reached if there may be more.
local before, wanted, words = unpack(ARGV, 1, 3)
local indexes = {unpack(ARGV, 4)}
wanted, words = tonumber(wanted), cmsgpack.unpack(words)
table.sort(indexes, function(a, b) return redis.call('ZCARD', a) < redis.call('ZCARD', b) end)

local function in_all(run)
  for i = 2, #indexes do
    if not redis.call('ZSCORE', indexes[i], run) then
      return false
    end
  end
  return true
end

local function words_in(packed)
  local readable, kept = pcall(cmsgpack.unpack, packed)  -- there may be none, or it may be of a newer format
  return readable and type(kept) == 'table' and kept.words or ''
end

local function all_in(input, output)
  for _, word in ipairs(words) do
    if not (input:find(word, 1, true) or output:find(word, 1, true)) then
      return false
    end
  end
  return true
end

local function has_words(run)
  local packed = redis.call('HMGET', 'fm:run:' .. run, 'card', 'summary')
  -- Packed texts are plain bytes, so most runs are ruled out before anything is unpacked.
  return all_in(packed[1] or '', packed[2] or '') and all_in(words_in(packed[1]), words_in(packed[2]))
end

local rows, stretch = {}, #words > 0 and 250 or #indexes == 1 and wanted or 1000
local runs = redis.call('ZREVRANGEBYSCORE', indexes[1], '(' .. before, '-inf', 'WITHSCORES', 'LIMIT', 0, stretch)
for i = 1, #runs, 2 do
  local run = runs[i]
  if in_all(run) and (#words == 0 or has_words(run)) then
    local fields = redis.call('HMGET', 'fm:run:' .. run, 'card', 'state', 'reason', 'summary', 'retried_as', 'needs')
    rows[#rows + 1] = {run, runs[i + 1], fields, redis.call('HVALS', 'fm:questions:' .. run), redis.call('SMEMBERS', 'fm:labels:' .. run)}
    if #rows == wanted then
      return {rows, runs[i + 1]}
    end
  end
end
return {rows, #runs == 2 * stretch and runs[#runs]}
