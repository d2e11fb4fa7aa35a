-- A batch reuses the latest run of some work, and its labels find that run from now on.
local run, work = unpack(ARGV, 1, 2)
if redis.call('GET', 'fm:work:' .. work) ~= run then
  return false
end
label(run, {unpack(ARGV, 3)})
return 1
