# From addresses to named stacks.

using Base.StackTraces: StackFrame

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

"What there is to know about one frame at an address."
struct Place
    frame::Frame
    role::Symbol # :julia, :c, :glue, :measuring, or :phase, which the frame is then named after.
end

struct Namer
    from_c::Bool
    places::Dict{UInt64,Vector{Place}}
    signatures::IdDict{Any,String}
    files::Dict{Symbol,String}
    doubts::Dict{UInt64,Bool}
end

Namer(from_c::Bool) = Namer(from_c, Dict(), IdDict(), Dict(), Dict())

"The functions of the runtime at which a stack stops being the user's."
const PHASES = (
    r"^i?jl_(type_infer|compile_method_internal|generate_fptr\w*|compile_codeinst\w*)$" => "compilation",
    r"^(_?i?jl_gc_collect|jl_safepoint_wait_gc|jl_\w*gc_\w*threadfun)$" => "garbage collection",
    r"^i?jl_task_get_next$" => "scheduler",
    r"record_alloc_to_profile$" => "heddle")

"With the types of its arguments, which tell a method's specializations apart."
function name_of(namer::Namer, frame::StackFrame)::String
    code = frame.linfo isa Core.CodeInstance ? frame.linfo.def : frame.linfo
    if frame.func === Symbol("") # Then its file is its library.
        return frame.file === Symbol("") ? "[unknown]" : "[$(basename(string(frame.file)))]"
    end
    code isa Core.MethodInstance && code.def isa Method || return string(frame.func)
    return get!(namer.signatures, code) do
        sprint(Base.show_tuple_as_call, code.def.name, code.specTypes; context = :compact => true)
    end
end

function frame_of(namer::Namer, frame::StackFrame)::Frame
    file = get!(namer.files, frame.file) do
        name = string(frame.file)
        frame.from_c || isempty(name) ? name : something(Base.find_source_file(name), name)
    end
    return Frame(name_of(namer, frame), file, max(frame.line, 0), frame.inlined)
end

function place_of(namer::Namer, frame::StackFrame)::Place
    name = string(frame.func)
    for (names, phase) in PHASES
        frame.from_c && occursin(names, name) && return Place(Frame("[$phase]"), :phase)
    end
    role = frame.from_c ? :c :
           name == "measured" && endswith(string(frame.file), "Heddle.jl") ? :measuring :
           startswith(name, r"#?invokelatest") ? :glue : :julia
    return Place(frame_of(namer, frame), role)
end

"Outermost first."
function places_at(namer::Namer, address::UInt64)::Vector{Place}
    return get!(namer.places, address) do
        frames = StackTraces.lookup(Ptr{Cvoid}(address & ~LACKS_TABLE))
        Place[place_of(namer, frame) for frame in reverse(frames)]
    end
end

"Julia's code keeps a frame pointer. Other code without a table may not."
function has_doubtful_caller(namer::Namer, address::UInt64)::Bool
    return address & LACKS_TABLE != 0 && get!(namer.doubts, address) do
        place = first(places_at(namer, address))
        place.role == :c && !startswith(place.frame.name, r"jfptr|jlplt|jlcapi|j1?_") &&
            ccall(:dladdr, Cint, (UInt64, Ptr{UInt64}), address & ~LACKS_TABLE, zeros(UInt64, 4)) != 0
    end
end

"""
The frames that are worth showing, and what they were busy with. A look-up can take milliseconds,
so those within the compiler and the collector are named only if they are asked for.
"""
function shown(namer::Namer, addresses::Vector{UInt64}, is_whole::Bool)::Tuple{Vector{Frame},String}
    doubt = findfirst(address -> has_doubtful_caller(namer, address), addresses)
    is_whole &= doubt === nothing
    stack, in_c, phase, awaits_expression = Frame[], Frame[], "running", false
    for address in reverse(addresses[1:something(doubt, end)]), place in places_at(namer, address)
        frame = place.frame
        if place.role == :measuring
            stack, in_c, is_whole, awaits_expression = Frame[], Frame[], true, true
        elseif place.role == :phase && phase == "running"
            phase, awaits_expression = frame.name[2:end-1], false
            push!(stack, frame)
            empty!(in_c)
            namer.from_c || break
        elseif place.role == :c
            push!(namer.from_c ? stack : in_c, frame)
        elseif place.role == :julia
            push!(stack, awaits_expression ? Frame("@heddle", frame.file, frame.line, false) : frame)
            awaits_expression = false
            empty!(in_c) # C between two frames of Julia only dispatches.
        end
    end
    return [is_whole ? Frame[] : [Frame("[truncated]")]; stack; in_c], phase
end

task_label(task::UInt64)::Pair{String,String} = "task" => "0x" * string(task; base = 16)

function time_samples(namer::Namer, raw::Vector{RawSample}, cpu::Int)::Vector{Sample}
    samples = map(raw) do sample
        stack, phase = shown(namer, sample.addresses, sample.is_whole)
        labels = sample.task == 0 ? [] : [task_label(sample.task), "thread" => string(sample.thread)]
        Sample(stack, (1, sample.weight, 0, 0), ["phase" => phase; labels])
    end
    cost = sum(sample.cost for sample in raw; init = 0)
    cost > 0 && push!(samples, Sample([Frame("[heddle]")], (0, cost, 0, 0), ["phase" => "heddle"]))
    rest = cpu - cost - sum(sample.weight for sample in raw; init = 0)
    return rest > 0 ? push!(samples, Sample([Frame("[unsampled]")], (0, rest, 0, 0), [])) : samples
end

"`Allocs.fetch` would look up every frame."
function allocation_samples(namer::Namer, share::Float64)::Vector{Sample}
    raw = ccall(:jl_fetch_alloc_profile, Allocs.RawResults, ())
    return map(unsafe_wrap(Array, raw.allocs, raw.num_allocs)) do allocation
        addresses = filter(>(0xffff), Allocs.load_backtrace(allocation.backtrace) .% UInt64) .& ~LACKS_TABLE
        stack, phase = shown(namer, addresses, true)
        phase == "heddle" && (pop!(stack); phase = "running") # That is where each is taken.
        type = Allocs.load_type(allocation.type)
        Sample(stack, (0, 0, round(Int, 1 / share), round(Int, allocation.size / share)),
               [task_label(UInt64(allocation.task)), "phase" => phase, "type" => string(type)])
    end
end
