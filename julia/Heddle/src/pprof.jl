# Writes profile.proto. Ids count from 1, so none is ever the reserved 0.

const SAMPLE_TYPES = (("samples", "count"), ("cpu", "nanoseconds"), ("alloc_count", "count"),
                      ("alloc_bytes", "bytes"))

function put_varint(out::IO, number::Int)::Nothing
    rest = number % UInt64
    while rest >= 0x80
        write(out, rest % UInt8 | 0x80)
        rest >>= 7
    end
    write(out, rest % UInt8)
    return nothing
end

put_number(out::IO, field::Int, number::Int)::Nothing = (put_varint(out, 8field); put_varint(out, number))

function put_message(fill::Function, out::IO, field::Int)::Nothing
    inner = IOBuffer()
    fill(inner)
    put_varint(out, 8field + 2)
    put_varint(out, position(inner))
    write(out, take!(inner))
    return nothing
end

"A message whose fields 1, 2, 3 and so on are these numbers."
function put_numbers(out::IO, field::Int, numbers::Int...)::Nothing
    put_message(inner -> foreach(i -> put_number(inner, i, numbers[i]), eachindex(numbers)), out, field)
end

"A location is a real call with those that are inlined into it."
function locations_of(stack::Vector{Frame})::Vector{Vector{Frame}}
    locations = Vector{Frame}[]
    for frame in stack
        frame.is_inlined && !isempty(locations) ? push!(locations[end], frame) : push!(locations, [frame])
    end
    return locations
end

function write_pprof(path::String, samples::Vector{Sample}, duration::Int, title::String)::Nothing
    strings, functions, locations = Dict("" => 0), Dict{Tuple{String,String},Int}(), Dict{Vector{Frame},Int}()
    plain = IdDict{Frame,Int}() # A short cut for the locations of one frame, as in recursion.
    id_of(frames) = get!(locations, frames, length(locations) + 1)
    text(string::String) = get!(strings, string, length(strings))
    open(path, "w") do out
        for (name, unit) in SAMPLE_TYPES
            put_numbers(out, 1, text(name), text(unit))
        end
        for sample in samples
            put_message(out, 2) do inner
                for location in reverse(locations_of(sample.stack))
                    put_number(inner, 1, length(location) == 1 ? get!(() -> id_of(location), plain, location[1]) : id_of(location))
                end
                foreach(value -> put_number(inner, 2, value), sample.values)
                foreach(((key, value),) -> put_numbers(inner, 3, text(key), text(value)), sample.labels)
            end
        end
        for (frames, id) in locations
            put_message(out, 4) do inner
                put_number(inner, 1, id)
                for frame in reverse(frames)
                    put_numbers(inner, 4, get!(functions, (frame.name, frame.file), length(functions) + 1), frame.line)
                end
            end
        end
        for ((name, file), id) in functions
            put_numbers(out, 5, id, text(name), 0, text(file))
        end
        put_number(out, 10, duration)
        put_number(out, 13, text("@heddle $title"))
        put_number(out, 14, text("cpu"))
        for (string, _) in sort!(collect(strings); by = last)
            put_message(inner -> write(inner, string), out, 6)
        end
    end
end
