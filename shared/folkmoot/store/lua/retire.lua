-- A holder that stops hands back what it has, without waiting for its lease to run out.
local holder = unpack(ARGV)
end_lease(holder, now())
