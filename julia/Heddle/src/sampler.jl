# The other side of src/probe/julia/julia.h.

const LACKS_TABLE = UInt64(1) << 63
const ROOM = 1 << 25 # Words. Only those that are filled take memory.

struct Plan
    words::Ptr{UInt64}
    room::UInt64
    period::Int64
    tids::Ptr{Int32}
    thread_count::UInt64
    current_task::Ptr{Cvoid}
    current_thread::Ptr{Cvoid}
end

struct RawSample
    addresses::Vector{UInt64} # Innermost first.
    is_whole::Bool
    weight::Int
    cost::Int
    task::UInt64
    thread::Int # From 1. 0 is no thread of Julia's.
end

function start_sampler(delay::Float64)::Ptr{UInt64}
    tids = parse.(Int32, readdir("/proc/self/task"))
    words = Ptr{UInt64}(Libc.malloc(8ROOM))
    words == C_NULL && throw(OutOfMemoryError())
    plan = Plan(words, ROOM, ceil(Int64, 1e9delay), pointer(tids), length(tids),
                cglobal(:jl_get_current_task), cglobal(:jl_threadid))
    failure = GC.@preserve tids ccall((:heddle_julia_start, SAMPLER), Cint, (Ref{Plan},), plan)
    failure == 0 && return words
    Libc.free(words)
    failure == Libc.EBUSY && error("@heddle is running already, or signal 56 is in use")
    throw(SystemError("@heddle", failure))
end

function stop_sampler(words::Ptr{UInt64})::Vector{RawSample}
    filled = unsafe_wrap(Array, words, ccall((:heddle_julia_stop, SAMPLER), UInt64, ()))
    samples, at = RawSample[], 0
    while at < length(filled)
        depth, is_whole, weight, cost, task, thread = filled[at+1:at+6] .% Int
        addresses = filled[at+7:at+6+depth]
        push!(samples, RawSample(addresses, is_whole != 0, weight, cost, task, thread + 1))
        at += 6 + depth
    end
    Libc.free(words)
    return samples
end
