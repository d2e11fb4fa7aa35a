-- The owner sets fields of its run, given as name and value in turn.
local run, epoch = unpack(ARGV, 1, 2)
if not owns(run, epoch) then
  return false
end
local added = redis.call('HSET', 'fm:run:' .. run, unpack(ARGV, 3))
list_as(run, redis.call('HGET', 'fm:run:' .. run, 'state'))
return added
