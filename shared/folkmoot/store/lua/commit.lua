-- A worker journals its result. It may do so after its lease ran out, since the call was paid for.
-- With a board, the post goes in too: only under a live claim, and only on the board that the worker saw.
-- With a tally, the step is added to the record that it names.
-- With a settlement, what its claim reserved gives way to what it spent.
local run, attempt, entry, holder, settles, settlement, tally, board, post = unpack(ARGV)
local attempts, claims, claim = 'fm:attempts:' .. run, 'fm:claims:' .. holder, run .. ' ' .. attempt
local taken = redis.call('HGET', attempts, attempt)
settlement = settlement ~= '' and cmsgpack.unpack(settlement)
tally = tally ~= '' and cmsgpack.unpack(tally)
board = board ~= '' and cmsgpack.unpack(board)

local function leave_sets()
  for _, set in ipairs(settlement and settlement.sets or {}) do
    redis.call('SREM', set, holder .. ' ' .. claim)
  end
end

if not taken or string.match(taken, ' (.+)') ~= holder then
  redis.call('HDEL', claims, claim)
  leave_sets()
  return false
end
if board then
  if redis.call('HEXISTS', claims, claim) == 0 then
    return false
  end
  if redis.call('LLEN', board.key) + (redis.call('HGET', 'fm:boards:first', board.key) or 0) ~= board.length then
    return 'stale'
  end
  if board.replaces then
    redis.call('HSET', 'fm:boards:first', board.key, board.length)
    redis.call('DEL', board.key)
  end
  redis.call('RPUSH', board.key, post)
  if not board.lasting then
    redis.call('SADD', 'fm:belongings:' .. run, board.key)
  end
end
if tally then
  if redis.call('HINCRBY', 'fm:record:' .. tally.name, tally.succeeded and 'successes' or 'failures', 1) == 1 then
    redis.call('SADD', 'fm:records', tally.name)
  end
  redis.call('HINCRBYFLOAT', 'fm:record:' .. tally.name, 'seconds', tally.seconds)
end
if settlement then
  local cooling, pace, budget = settlement.cooling, settlement.pace, settlement.budget
  if cooling and redis.call('PTTL', cooling.key) < cooling.ms then
    redis.call('SET', cooling.key, 1, 'PX', cooling.ms)
    redis.call('SADD', 'fm:cooled', cooling.model)
    if redis.call('PTTL', 'fm:cooled') < cooling.ms then
      redis.call('PEXPIRE', 'fm:cooled', cooling.ms)
    end
  end
  if pace and redis.call('EXISTS', pace.key) == 1 then
    local used_until = tonumber(redis.call('INCRBYFLOAT', pace.key, pace.more_s))
    redis.call('EXPIREAT', pace.key, math.ceil(used_until) + 60)
  end
  for name, more in pairs(budget and budget.more or {}) do
    redis.call('HINCRBYFLOAT', budget.key, name, more)
  end
  leave_sets()
end
local seq = append(run, entry)
redis.call('HSET', attempts, attempt, 'closed')
if redis.call('HDEL', claims, claim) == 0 and settles == '1' then
  -- It was given up for lost, so another attempt may be queued, which must not start now.
  redis.call('HSET', attempts, 'settled ' .. string.match(attempt, '%S+'), 1)
end
return {seq, redis.call('HGET', 'fm:run:' .. run, 'owner')}
