-- An orchestrator that has just started may have the code that parked runs lacked.
-- With a run, a person asks for it, and the crashes that it may have caused are forgiven.
local asked = unpack(ARGV)
if asked ~= '' then
  if redis.call('HGET', 'fm:run:' .. asked, 'state') ~= 'parked' then
    return 0
  end
  redis.call('HSET', 'fm:run:' .. asked, 'crashes', 0, 'state', 'running', 'reason', '')
  list_as(asked, 'running')
  make_ready(asked)
  return 1
end
for _, run in ipairs(redis.call('SMEMBERS', 'fm:parked')) do
  make_ready(run)
end
