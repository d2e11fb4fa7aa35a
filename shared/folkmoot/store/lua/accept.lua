-- Journal a task. With a holder, that orchestrator owns the run at once.
-- With `sole`, it is not journaled if another run has taken up the same `work`, or has made the same `retry`.
local run, fingerprint, entry, card, needs, rank, labels,
  holder, lease, most_waiting, most_a_minute,
  work, retries, sole = unpack(ARGV)
local key = 'fm:run:' .. run
local known = redis.call('HGET', key, 'fingerprint')
if known then
  return {known == fingerprint and 'same' or 'conflict', 0}
end
local latest = work ~= '' and redis.call('GET', 'fm:work:' .. work)
local superseded = latest and latest ~= retries
if sole == 'work' and superseded or sole == 'retry' and redis.call('HEXISTS', 'fm:run:' .. retries, 'retried_as') == 1 then
  return {'taken', 0}
end
if holder == '' and redis.call('ZCARD', 'fm:ready:' .. needs) >= tonumber(most_waiting) then
  return {'full', 0}
end
if redis.call('ZCOUNT', 'fm:runs', now() - 60, '+inf') >= tonumber(most_a_minute) then
  return {'fast', 0}
end
redis.call('HSET', key, 'fingerprint', fingerprint, 'card', card, 'needs', needs, 'rank', rank, 'state', 'running')
append(run, entry)
-- No two runs have the same time, since a page of a listing ends at one.
local listed = math.max(now(), (redis.call('ZRANGE', 'fm:runs', -1, -1, 'WITHSCORES')[2] or 0) + 1e-6)
redis.call('HSET', key, 'listed', listed)
redis.call('ZADD', 'fm:runs', listed, run)
redis.call('SADD', 'fm:open', run)
list_as(run, 'running')
label(run, cmsgpack.unpack(labels))
if retries ~= '' and redis.call('EXISTS', 'fm:run:' .. retries) == 1 then
  redis.call('HSET', 'fm:run:' .. retries, 'retried_as', run)
  label(run, redis.call('SMEMBERS', 'fm:labels:' .. retries))
end
if work ~= '' and not superseded then
  redis.call('HSET', key, 'work', work)
  redis.call('SET', 'fm:work:' .. work, run)
end
redis.call('DEL', 'fm:rejected:' .. run)
if holder == '' then
  make_ready(run)
  return {'new', 0}
end
enlist(holder, lease)
return {'new', own(run, holder)}
