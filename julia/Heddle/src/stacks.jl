# From what Julia's profilers have collected to named stacks.

struct Frame
    name::String
    file::String
    line::Int
    is_inlined::Bool
end

Frame(name::String) = Frame(name, "", 0, false)

struct Sample
    stack::Vector{Frame} # Outermost first.
    values::NTuple{4,Int}
    labels::Vector{Pair{String,String}}
end

struct Stacks
    from_c::Bool
    by_address::Dict{UInt64,Vector{StackTraces.StackFrame}}
    signatures::IdDict{Any,String}
    files::Dict{Symbol,String}
end

Stacks(from_c::Bool) = Stacks(from_c, Dict(), IdDict(), Dict())

const COMPILER = r"^i?jl_(type_infer|compile_method_internal|generate_fptr\w*|compile_codeinst\w*)$"
const COLLECTOR = r"^(_?i?jl_gc_collect|jl_safepoint_wait_gc|jl_\w*gc_\w*threadfun)$"
const IDLE = r"^i?jl_task_get_next$"
const OVERHEAD = r"record_alloc_to_profile$"

"With the types of its arguments, which tell a method's specializations apart."
function name_of(stacks::Stacks, frame::StackTraces.StackFrame)::String
    code = frame.linfo isa Core.CodeInstance ? frame.linfo.def : frame.linfo
    code isa Core.MethodInstance && code.def isa Method ||
        return frame.func === Symbol("") ? "[unknown]" : string(frame.func)
    return get!(stacks.signatures, code) do
        sprint(Base.show_tuple_as_call, code.def.name, code.specTypes; context = :compact => true)
    end
end

function frame_of(stacks::Stacks, frame::StackTraces.StackFrame)::Frame
    file = get!(stacks.files, frame.file) do
        name = string(frame.file)
        frame.from_c || isempty(name) ? name : something(Base.find_source_file(name), name)
    end
    return Frame(name_of(stacks, frame), file, max(frame.line, 0), frame.inlined)
end

function first_in_runtime(frames::Vector{StackTraces.StackFrame}, names::Regex)::Union{Int,Nothing}
    return findfirst(frame -> frame.from_c && occursin(names, string(frame.func)), frames)
end

"The frames that are worth showing, and what they were busy with. `frames` come outermost first."
function shown(stacks::Stacks, frames::Vector{StackTraces.StackFrame})::Tuple{Vector{Frame},String}
    start = findlast(frame -> frame.func === :measured && endswith(string(frame.file), "Heddle.jl"), frames)
    frames = filter(frames[something(start, 0)+1:end]) do frame
        !startswith(string(frame.func), r"#?invokelatest")
    end
    phase, ending = "running", length(frames) + 1
    for (names, name) in ((COMPILER, "compilation"), (OVERHEAD, "heddle"), (COLLECTOR, "garbage collection"))
        found = first_in_runtime(frames, names)
        found === nothing || ((phase, ending) = (name, min(ending, found)))
    end
    # C code that Julia code has called stays. That between two Julia frames only dispatches.
    last_julia = something(findlast(frame -> !frame.from_c, frames[1:ending-1]), 0)
    keeps(i) = stacks.from_c || !frames[i].from_c || (phase == "running" && i > last_julia)
    stack = Frame[frame_of(stacks, frames[i]) for i in 1:ending-1 if keeps(i)]
    phase == "running" || push!(stack, Frame("[$phase]"))
    stacks.from_c && append!(stack, frame_of(stacks, frame) for frame in frames[ending:end])
    return stack, phase
end

task_label(task::Integer)::Pair{String,String} = "task" => "0x" * string(task; base = 16)

"Every thread is sampled at each tick, asleep or not, so their number tells how long a tick was."
function time_samples(stacks::Stacks, duration::Int)::Vector{Sample}
    data = Profile.fetch(; include_meta = true)
    ends = [i for i in eachindex(data) if Profile.is_block_end(data, i)]
    ticks = Dict{UInt64,Int}()
    foreach(i -> ticks[data[i-5]] = get(ticks, data[i-5], 0) + 1, ends)
    tick = Profile.is_buffer_full() ? round(Int, 1e9 * Profile.init()[2]) :
           duration ÷ maximum(values(ticks); init = 1)
    samples = Sample[]
    for (before, last) in zip([0; ends], ends)
        thread, task, _, state = data[last-5:last-2]
        addresses = data[before+1:last-6]
        frames = StackTraces.StackFrame[]
        for address in filter(!iszero, addresses) # Its unwinder stores a 0 where it gives up.
            append!(frames, get!(() -> StackTraces.lookup(Ptr{Cvoid}(address)), stacks.by_address, address))
        end
        stack, phase = shown(stacks, reverse!(frames))
        is_idle = state & 3 != 1 || first_in_runtime(frames, IDLE) !== nothing
        is_idle && (state & 3 != 1 || phase == "running") && continue
        0 in addresses && pushfirst!(stack, Frame("[truncated]"))
        push!(samples, Sample(stack, (1, tick, 0, 0), [task_label(task), "thread" => string(thread), "phase" => phase]))
    end
    return samples
end

function allocation_samples(stacks::Stacks, share::Float64)::Vector{Sample}
    share > 0 || return Sample[]
    return map(Profile.Allocs.fetch().allocs) do allocation
        frames = reverse(allocation.stacktrace)
        own = first_in_runtime(frames, r"record_alloc_to_profile$|^i?jl_gc_")
        stack, phase = shown(stacks, frames[1:something(own, length(frames) + 1)-1])
        values = (0, 0, round(Int, 1 / share), round(Int, allocation.size / share))
        Sample(stack, values, [task_label(UInt(allocation.task)), "phase" => phase, "type" => string(allocation.type)])
    end
end
