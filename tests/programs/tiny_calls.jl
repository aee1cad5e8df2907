# Functions so small that many samples fall into a prologue or an epilogue.

@noinline inner(x) = x < 0 ? throw(DomainError(x)) : x ⊻ 5
@noinline middle(x) = inner(x) + 1
@noinline outer(x) = middle(x) + 1
@noinline tiny_calls(rounds) = sum(outer, 1:rounds)
