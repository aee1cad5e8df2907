"""
Profiles one expression with Julia's own sampler, and shows the result with heddle.

    using Heddle
    @heddle map(sin, rand(1000))
    Heddle.report("--view", "tree")
"""
module Heddle

using Profile

export @heddle

include("stacks.jl")
include("pprof.jl")

const LATEST = Ref{String}()

"The program that was installed with this module, or else the one on the path."
function program()::String
    beside = normpath(@__DIR__, "..", "..", "..", "..", "..", "bin", "heddle")
    found = isfile(beside) ? beside : Sys.which("heddle")
    found === nothing && error("heddle is neither at $beside nor on the path")
    return found
end

function latest()::String
    isassigned(LATEST) || error("there is no profile yet; make one with @heddle")
    return LATEST[]
end

"Runs `heddle report` with these options on the latest profile."
function report(options::AbstractString...)::Nothing
    print(read(ignorestatus(`$(program()) report $options $(latest())`), String))
end

"Keeps the latest profile, in pprof's format."
save(path::AbstractString)::String = cp(latest(), path; force = true)

struct Clocks
    wall::UInt64
    compiling::UInt64
    collector::Base.GC_Num
end

Clocks() = Clocks(time_ns(), Base.cumulative_compile_time_ns()[1], Base.gc_num())

"Julia counts these itself, so they are exact."
function describe(before::Clocks, after::Clocks)::String
    wall = max(after.wall - before.wall, 1)
    garbage = Base.GC_Diff(after.collector, before.collector)
    percent(part) = round(Int, 100 * part / wall)
    return "$(round(wall / 1e9; sigdigits = 3)) s: " *
           "$(percent(after.compiling - before.compiling))% compilation, " *
           "$(percent(garbage.total_time))% garbage collection; " *
           "$(Base.gc_alloc_count(garbage)) allocations of $(Base.format_bytes(garbage.allocd))"
end

"Stacks are shown from its callee on. It compiles that too."
@noinline function measured(work::Ref{Any})
    work[] = Base.invokelatest(work[])
    return nothing
end

function start(delay::Real, allocations::Real)::Clocks
    Profile.is_running() && error("Julia's profiler is running already")
    Profile.init(; delay = Float64(delay))
    Profile.clear()
    Profile.Allocs.clear()
    precompile(measured, (Ref{Any},))
    precompile(stop, (Float64,))
    Base.cumulative_compile_timing(true)
    allocations > 0 && Profile.Allocs.start(; sample_rate = allocations)
    Profile.start_timer()
    return Clocks()
end

function stop(allocations::Float64)::Clocks
    after = Clocks()
    Profile.stop_timer()
    allocations > 0 && Profile.Allocs.stop()
    Base.cumulative_compile_timing(false)
    return after
end

function profile(work, title::String; delay::Real = 0.001, allocations::Real = 0.01,
                 from_c::Bool = false, quiet::Bool = false)
    @nospecialize work
    0 <= allocations <= 1 || throw(ArgumentError("allocations is the share to sample, from 0 to 1"))
    delay > 0 || throw(ArgumentError("delay is the time between two samples, in seconds"))
    result = Ref{Any}(work)
    share = Float64(allocations)
    before = start(delay, share)
    try
        measured(result)
    finally # What an error or Ctrl-C has ended is shown too.
        after = stop(share)
        duration = Int(after.wall - before.wall)
        stacks = Stacks(from_c)
        samples = [time_samples(stacks, duration); allocation_samples(stacks, share)]
        LATEST[] = joinpath(mktempdir(), "julia.pb")
        write_pprof(LATEST[], samples, duration, title)
        Profile.Allocs.clear()
        quiet || (println(describe(before, after)); report())
    end
    return result[]
end

"""
    @heddle [option=value...] expression

Evaluates the expression, prints where its time went, and yields its value.

- `delay=0.001`: seconds between two samples.
- `allocations=0.01`: the share of allocations to sample. 1 takes all, and 0 none.
- `from_c=false`: whether to keep the frames of Julia's runtime and compiler.
- `quiet=false`: whether to print nothing.
"""
macro heddle(arguments...)
    isempty(arguments) && throw(ArgumentError("@heddle needs an expression"))
    options = [Expr(:kw, option.args[1], esc(option.args[2])) for option in arguments[1:end-1]]
    whole = arguments[end]
    assigns = Meta.isexpr(whole, :(=)) && !Meta.isexpr(whole.args[1], :call)
    work = Expr(:->, :(), Expr(:block, __source__, assigns ? whole.args[2] : whole))
    call = :(profile($(esc(work)), $(string(Base.remove_linenums!(deepcopy(whole)))); $(options...)))
    return assigns ? :($(esc(whole.args[1])) = $call) : call
end

end
