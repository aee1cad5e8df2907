# Profiles expressions with the module, and saves each profile in the current folder.
using Heddle, TOML

include("hot.jl")
include("tiny_calls.jl")

mutable struct Box
    value::Int
end

const KEPT = Ref(Box(0))
@noinline boxes(count) = foreach(i -> Base.donotdelete(setindex!(KEPT, Box(i))[]), 1:count)
@noinline throw_often(count) = foreach(_ -> try error(rand()) catch end, 1:count)

@heddle sines = map(sin, rand(1000))
@assert length(sines) == 1000

@assert (@heddle quiet = true drive(500)) isa UInt64
Heddle.save("hot")

@heddle quiet = true fetch.([Threads.@spawn(drive(50)) for _ in 1:2])
Heddle.save("tasks")

boxes(1)
@heddle quiet = true allocations = 1 boxes(500)
Heddle.save("boxes")

@heddle quiet = true GC.gc()
Heddle.save("collecting")

# Julia 1.12's own sampler can hang on this.
@heddle quiet = true fetch.([Threads.@spawn(throw_often(3000)) for _ in 1:2])
Heddle.save("throwing")

try
    @heddle quiet = true (println(drive(20)); @heddle 1)
catch failure
    occursin("running already", failure.msg) && Heddle.save("failing")
end

@heddle quiet = true tiny_calls(10^8)
Heddle.save("tiny")

# Code from a package's image, which may have no index of its unwind table.
@heddle quiet = true foreach(_ -> TOML.print(IOBuffer(), Dict{String,Any}("a" => "b")), 1:200_000)
Heddle.save("package")

@noinline descend(depth) = depth == 0 ? drive(50) : descend(depth - 1) + 0x1
descend(1)
@heddle quiet = true descend(0) + descend(5000)
Heddle.save("deep")

using Sockets
port, path = match(r":(\d+)(/.*)", Heddle.view("--no-open")).captures
connection = connect(ip"127.0.0.1", parse(Int, port))
write(connection, "GET $(path)api/report?view=flat HTTP/1.0\r\nHost: localhost\r\n\r\n")
write("viewed", read(connection))
