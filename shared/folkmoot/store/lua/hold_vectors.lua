-- A run will search some texts, so their vectors stay as long as it does. Gives the places, from 0, of those
-- that have none: this claim is to make them. While another open claim is making one, it gives `wait`.
local run, maker = unpack(ARGV, 1, 2)
if redis.call('EXISTS', 'fm:run:' .. run) == 0 then
  return {}
end
local missing = {}
for place = 3, #ARGV do
  local key = ARGV[place]
  if redis.call('SADD', 'fm:vectors:' .. run, key) == 1 then
    redis.call('HINCRBY', key, 'runs', 1)
  end
  if redis.call('HEXISTS', key, 'vector') == 0 then
    local other = redis.call('HGET', key, 'maker')
    if other and other ~= maker then
      local worker, claim = string.match(other, '(%S+) (.+)')
      if redis.call('HEXISTS', 'fm:claims:' .. worker, claim) == 1 then
        return 'wait'
      end
    end
    table.insert(missing, place - 3)
  end
end
-- All or none, so that two claims never wait for each other.
for _, place in ipairs(missing) do
  redis.call('HSET', ARGV[place + 3], 'maker', maker)
end
return missing
