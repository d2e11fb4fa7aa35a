-- Do what is due. Gives what only an orchestrator can do, the needs that have ready runs, and the offers.
local lease = unpack(ARGV)
local at = now()
pulse(at, lease)
local grace = tonumber(redis.call('GET', 'fm:grace') or 0)
local chores = {}
local due = redis.call('ZRANGEBYSCORE', 'fm:due', '-inf', at, 'WITHSCORES', 'LIMIT', 0, 500)
for i = 1, #due, 2 do
  local what, name = string.match(due[i], '(%S+) (.+)')
  if what == 'lease' then
    if at >= grace then
      end_lease(name, tonumber(due[i + 1]))
    end
  elseif what == 'wake' then
    make_ready(name)
  elseif what == 'forget' then
    forget(name, at)
  else
    chores[#chores + 1] = {what, name}
    schedule(what, name, at + (what == 'trace' and 60 or lease))
  end
end
return {chores, redis.call('SMEMBERS', 'fm:needs'), redis.call('HVALS', 'fm:offers')}
