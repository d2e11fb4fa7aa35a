-- Put before every script. A script may run twice when its reply is lost, and must then change nothing.
--
-- fm:run:<id>         hash    state, owner, epoch, and what scheduling and listing need
-- fm:log:<id>         list    the journal. Entries are opaque here.
-- fm:attempts:<id>    hash    "<step> <attempt>" -> "<seq> <worker>" while claimed, else "closed"
-- fm:questions:<id>   hash    step -> an open question
-- fm:answers:<id>     hash    step -> a digest of the answer that it got
-- fm:parcels:<id>     hash    orders too large for a NATS message
-- fm:belongings:<id>  set     further keys that go when the run does
-- fm:blobs:<id>       set     the same for large requests and replies, which also expire
-- fm:vectors:<id>     set     the vectors that a run has used
-- fm:vector:<basis>:<digest>  hash  a text's `vector` or the claim that is its `maker`, and how many `runs` use it
-- fm:runs             zset    every run, by the time that it was accepted
-- fm:open             set     the runs that have not ended
-- fm:cooled           set     the models that have cooled down of late
-- fm:status:<status>  zset    as fm:runs, for the runs that have a status
-- fm:label:<pair>     zset    and for those that have a label
-- fm:labels:<id>      set     the <pair>s that find a run
-- fm:work:<digest>    text    the latest run of some work, for batches to reuse
-- fm:epoch            text    the highest epoch of any run that is gone
-- fm:ready:<needs>    zset    runs with no owner, by rank. <needs> is the format and patterns that they take.
-- fm:needs            set     the <needs> that have such runs
-- fm:parked           set     runs that no orchestrator could replay
-- fm:held:<holder>    set     the runs that an orchestrator owns
-- fm:claims:<holder>  hash    "<run> <step> <attempt>" -> agent, for a worker's open claims
-- fm:offers           hash    holder -> what it can do
-- fm:record:<name>    hash    successes, failures and seconds of an agent or a tool
-- fm:budget:<name>:<period>  hash  what a named budget has spent or reserved
-- fm:rpm:, fm:tpm:, fm:cooling:, fm:calling:<model> and fm:spending:<budget>   see claim.lua
-- fm:records          set     the names that have a record
-- fm:due              zset    "<what> <name>" by when: a lease ends, a run wakes, a result is resent ...
--
-- A lease belongs to a process and covers all that it holds, so renewing costs one write.

local function now()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end

-- A full Redis refuses a script only at its first write, and never refuses a DEL.
local function even_if_full()
  redis.call('DEL', 'fm:nothing')
end

local function append(run, entry)
  return redis.call('RPUSH', 'fm:log:' .. run, entry) - 1
end

local function schedule(what, name, at)
  redis.call('ZADD', 'fm:due', at, what .. ' ' .. name)
end

-- Whoever holds something has a lease that can run out, even if its last one just did.
local function enlist(holder, lease)
  if not redis.call('ZSCORE', 'fm:due', 'lease ' .. holder) then
    schedule('lease', holder, now() + lease)
  end
end

-- When nobody has been heard for a while, Redis was away: all get one full lease to show that they live.
local function pulse(at, lease)
  local last = tonumber(redis.call('SET', 'fm:pulse', at, 'GET'))
  if last and at - last > lease / 2 then
    redis.call('SET', 'fm:grace', at + lease)
  end
end

local function owns(run, epoch)
  return redis.call('HGET', 'fm:run:' .. run, 'epoch') == epoch
end

local function list_as(run, status)
  local was, at = unpack(redis.call('HMGET', 'fm:run:' .. run, 'status', 'listed'))
  if at and was ~= status then
    redis.call('HSET', 'fm:run:' .. run, 'status', status)
    redis.call('ZADD', 'fm:status:' .. status, at, run)
    if was then
      redis.call('ZREM', 'fm:status:' .. was, run)
    end
  end
end

local function label(run, labels)
  for _, pair in ipairs(labels) do
    redis.call('SADD', 'fm:labels:' .. run, pair)
    redis.call('ZADD', 'fm:label:' .. pair, redis.call('HGET', 'fm:run:' .. run, 'listed'), run)
  end
end

local function own(run, holder)
  list_as(run, 'running')
  redis.call('HSET', 'fm:run:' .. run, 'owner', holder, 'state', 'running', 'reason', '')
  redis.call('SADD', 'fm:held:' .. holder, run)
  -- Orders of an earlier run with this id may still be queued, and must not pass for this one's.
  redis.call('HSETNX', 'fm:run:' .. run, 'epoch', redis.call('GET', 'fm:epoch') or 0)
  return redis.call('HINCRBY', 'fm:run:' .. run, 'epoch', 1)
end

-- The new epoch fences off the old owner's writes, and the orders that it left in the queues.
local function disown(run)
  local owner = redis.call('HGET', 'fm:run:' .. run, 'owner')
  if owner then
    redis.call('SREM', 'fm:held:' .. owner, run)
    redis.call('HDEL', 'fm:run:' .. run, 'owner')
    redis.call('HINCRBY', 'fm:run:' .. run, 'epoch', 1)
  end
end

-- A negative rank is taken even by an orchestrator that has no room.
local function make_ready(run, rank)
  local fields = redis.call('HMGET', 'fm:run:' .. run, 'needs', 'rank', 'stopped')
  redis.call('ZADD', 'fm:ready:' .. fields[1], fields[3] and -1 or rank or fields[2], run)
  redis.call('SADD', 'fm:needs', fields[1])
  redis.call('SREM', 'fm:parked', run)
  redis.call('ZREM', 'fm:due', 'wake ' .. run)
end

local function is_open(run)
  local state = redis.call('HGET', 'fm:run:' .. run, 'state')
  return state and state ~= 'ended'
end

-- Append an entry from outside. Gives its seq, and the owner to tell; a run with none is made ready.
local function deliver(run, entry)
  local owner = redis.call('HGET', 'fm:run:' .. run, 'owner')
  if not owner then
    make_ready(run)
  end
  return {'recorded', append(run, entry), owner}
end

local function end_lease(holder, at)
  local claims = redis.call('HGETALL', 'fm:claims:' .. holder)
  for i = 1, #claims, 2 do
    local run, step, attempt = string.match(claims[i], '(%S+) (%S+) (%d+)')
    -- The claim may be in a run that has ended, or in one that had this id before.
    local taken = redis.call('HGET', 'fm:attempts:' .. run, step .. ' ' .. attempt)
    if taken and string.match(taken, ' (.+)') == holder then
      append(run, cmsgpack.pack({type = 'lost', at = at, step = step, attempt = tonumber(attempt), agent = claims[i + 1]}))
    end
  end
  for _, run in ipairs(redis.call('SMEMBERS', 'fm:held:' .. holder)) do
    disown(run)
    redis.call('HSET', 'fm:run:' .. run, 'orphaned', 1)
    make_ready(run)
  end
  redis.call('DEL', 'fm:claims:' .. holder)
  redis.call('HDEL', 'fm:offers', holder)
  redis.call('ZREM', 'fm:due', 'lease ' .. holder)
end

-- An orchestrator takes its result out of NATS at `purge_at`.
local function forget(run, purge_at)
  local status, work, epoch = unpack(redis.call('HMGET', 'fm:run:' .. run, 'status', 'work', 'epoch'))
  if status then
    redis.call('ZREM', 'fm:status:' .. status, run)
  end
  if work and redis.call('GET', 'fm:work:' .. work) == run then
    redis.call('DEL', 'fm:work:' .. work)
  end
  if tonumber(epoch or 0) > tonumber(redis.call('GET', 'fm:epoch') or 0) then
    redis.call('SET', 'fm:epoch', epoch)
  end
  for _, pair in ipairs(redis.call('SMEMBERS', 'fm:labels:' .. run)) do
    redis.call('ZREM', 'fm:label:' .. pair, run)
  end
  schedule('purge', run, purge_at)
  for _, key in ipairs(redis.call('SUNION', 'fm:belongings:' .. run, 'fm:blobs:' .. run)) do
    redis.call('UNLINK', key)
  end
  for _, key in ipairs(redis.call('SMEMBERS', 'fm:vectors:' .. run)) do
    if redis.call('HINCRBY', key, 'runs', -1) <= 0 then
      redis.call('UNLINK', key)
    end
  end
  redis.call('UNLINK', 'fm:vectors:' .. run, 'fm:run:' .. run, 'fm:log:' .. run, 'fm:belongings:' .. run, 'fm:parcels:' .. run, 'fm:answers:' .. run, 'fm:labels:' .. run, 'fm:blobs:' .. run)
  redis.call('ZREM', 'fm:runs', run)
  redis.call('ZREM', 'fm:due', 'publish ' .. run, 'trace ' .. run, 'forget ' .. run)
end
