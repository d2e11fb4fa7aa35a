-- The spans of some entries were exported. The mark moves only if none before them are missing.
local run, since, upto = unpack(ARGV)
since, upto = tonumber(since), tonumber(upto)
local key = 'fm:run:' .. run
local fields = redis.call('HMGET', key, 'traced', 'state')
local traced = tonumber(fields[1] or 0)
if fields[2] and since <= traced and traced <= upto then
  redis.call('HSET', key, 'traced', upto)
  if fields[2] == 'ended' and upto == redis.call('LLEN', 'fm:log:' .. run) then
    redis.call('ZREM', 'fm:due', 'trace ' .. run)
  end
end
