-- Own the best-ranked runs among the given needs. Gives their ids and epochs, and whether more are left.
local holder, lease, room = unpack(ARGV, 1, 3)
room = tonumber(room)
local most = 200
local found = {}
for i = 4, #ARGV do
  local runs = redis.call('ZRANGE', 'fm:ready:' .. ARGV[i], 0, most, 'WITHSCORES')
  if #runs == 0 then
    redis.call('SREM', 'fm:needs', ARGV[i])
  end
  for j = 1, #runs, 2 do
    found[#found + 1] = {run = runs[j], rank = tonumber(runs[j + 1]), needs = ARGV[i]}
  end
end
table.sort(found, function(a, b) return a.rank < b.rank end)
local taken = {}
for i, ready in ipairs(found) do
  if i > most or (i > room and ready.rank >= 0) then
    break
  end
  enlist(holder, lease)
  redis.call('ZREM', 'fm:ready:' .. ready.needs, ready.run)
  taken[i] = {ready.run, own(ready.run, holder)}
end
return {taken, #found - #taken}
