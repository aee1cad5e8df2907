"""
Profiles one expression, and shows the result with heddle.

    using Heddle
    @heddle map(sin, rand(1000))
    Heddle.report("--view", "tree")
"""
module Heddle

using Profile: Allocs

export @heddle

include("layout.jl") # Written by the build.
include("sampler.jl")
include("stacks.jl")
include("pprof.jl")

const LATEST = Ref{String}()

function latest()::String
    isassigned(LATEST) || error("there is no profile yet; make one with @heddle")
    return LATEST[]
end

"Runs `heddle report` with these options on the latest profile."
function report(options::AbstractString...)::Nothing
    print(read(ignorestatus(`$PROGRAM report $options $(latest())`), String))
end

"Opens the latest profile in the browser, until Julia ends. Returns the page's address."
function view(options::AbstractString...)::String
    viewer = open(`$PROGRAM view $options $(latest())`)
    atexit(() -> kill(viewer))
    return readline(viewer)
end

"Keeps the latest profile, in pprof's format."
save(path::AbstractString)::String = cp(latest(), path; force = true)

struct Clocks
    wall::UInt64
    cpu::Int
    compiling::UInt64
    collector::Base.GC_Num
end

function Clocks()
    cpu = 1000ccall(:clock, Clong, ())
    return Clocks(time_ns(), cpu, Base.cumulative_compile_time_ns()[1], Base.gc_num())
end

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
@noinline function measured(work::Base.RefValue{Any})
    work[] = Base.invokelatest(work[])
    return nothing
end

"Returns advice on the sampling of allocations, or none."
function keep(raw::Vector{RawSample}, before::Clocks, after::Clocks, share::Float64, from_c::Bool,
              title::String)::String
    namer = Namer(from_c)
    samples = [time_samples(namer, raw, after.cpu - before.cpu); allocation_samples(namer, share)]
    Allocs.clear()
    LATEST[] = joinpath(mktempdir(), "julia.pb")
    write_pprof(LATEST[], samples, Int(after.wall - before.wall), title)
    if all(each -> each.values[3] == 0, samples)
        return share < 1 ? " (none sampled; allocations=1 takes all)" : ""
    end
    cost = sum(each.values[2] for each in samples if ("phase" => "heddle") in each.labels; init = 0)
    return 10cost > after.cpu - before.cpu ? " (sampled at the cost of [heddle]; allocations=0 avoids it)" : ""
end

function profile(result::Base.RefValue{Any}, title::String, delay::Float64, share::Float64,
                 from_c::Bool, quiet::Bool)
    0 <= share <= 1 || throw(ArgumentError("allocations is the share to sample, from 0 to 1"))
    delay > 0 || throw(ArgumentError("delay is the time between two samples, in seconds"))
    words = start_sampler(delay)
    Allocs.clear()
    Base.cumulative_compile_timing(true)
    share > 0 && Allocs.start(; sample_rate = share)
    before = Clocks()
    try
        measured(result)
    finally # What an error or Ctrl-C has ended is shown too.
        after = Clocks()
        Allocs.stop()
        Base.cumulative_compile_timing(false)
        advice = keep(stop_sampler(words), before, after, share, from_c, title)
        quiet || (println(describe(before, after), advice); report())
    end
    return result[]
end

function profile(work::Base.RefValue{Any}, title::String; delay::Real = 0.001,
                 allocations::Real = 0.001, from_c::Bool = false, quiet::Bool = false)
    return profile(work, title, Float64(delay), Float64(allocations), from_c, quiet)
end

# Or the first profile would wait for these, and have their compilation in it.
precompile(profile, (Base.RefValue{Any}, String))
precompile(measured, (Base.RefValue{Any},))

"""
    @heddle [option=value...] expression

Evaluates the expression, prints where its time went, and yields its value.

- `delay=0.001`: seconds of CPU time between two samples; at least a tick of the kernel.
- `allocations=0.001`: the share of allocations to sample. 1 takes all, and 0 none.
- `from_c=false`: whether to keep the frames of Julia's runtime and compiler.
- `quiet=false`: whether to print nothing.
"""
macro heddle(arguments...)
    isempty(arguments) && throw(ArgumentError("@heddle needs an expression"))
    options = [Expr(:kw, option.args[1], esc(option.args[2])) for option in arguments[1:end-1]]
    whole = arguments[end]
    assigns = Meta.isexpr(whole, :(=)) && !Meta.isexpr(whole.args[1], :call)
    work = Expr(:->, :(), Expr(:block, __source__, assigns ? whole.args[2] : whole))
    title = string(Base.remove_linenums!(deepcopy(whole)))
    call = :(profile(Ref{Any}($(esc(work))), $title; $(options...)))
    return assigns ? :($(esc(whole.args[1])) = $call) : call
end

end
