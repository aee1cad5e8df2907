#include "symbols/jit_names.h"

#include "base/bytes.h"

struct hd_bytes hd_julia_name(struct hd_bytes symbol)
{
    // A wrapper keeps its prefix, or it would look as if its function called itself.
    const bool is_wrapper =
        hd_begins(symbol, "jfptr_") || hd_begins(symbol, "jlcapi_") || hd_begins(symbol, "jlplt_");
    if (!is_wrapper && !hd_take(&symbol, "julia_") && !hd_take(&symbol, "japi1_") &&
        !hd_take(&symbol, "japi3_"))
        return hd_bytes_of("");
    for (struct hd_bytes tail; hd_cut_last(&symbol, '_', &tail);)
        if (hd_take_number(&tail, 10, &(uint64_t){0}) && (!tail.size || *tail.data == '.'))
            return symbol;
    return hd_bytes_of("");
}

static bool cut_number(struct hd_bytes *text, uint64_t *number)
{
    struct hd_bytes shorter = *text, tail;
    const bool has_one = hd_cut_last(&shorter, ':', &tail) && hd_is_number(tail, 10, number);
    *text = has_one ? shorter : *text;
    return has_one;
}

/** "*fib /app/main.js:3:13", where the sign tells how far it has been optimised. */
static struct hd_jit_name parse_javascript(struct hd_bytes rest)
{
    while (rest.size && strchr("*~^+'", *rest.data))
        rest = hd_after(rest, 1);
    struct hd_jit_name parsed = {rest, hd_bytes_of(""), 0};
    uint64_t line;
    if (!cut_number(&rest, &line))
        return parsed;
    const struct hd_bytes with_line = rest;
    const bool has_column = cut_number(&rest, &line);
    parsed.name = hd_take_until(&rest, ' ');
    if (hd_is(parsed.name, "get") || hd_is(parsed.name, "set"))
        parsed.name.size += 1 + hd_take_until(&rest, ' ').size;
    parsed.name.size = HD_MIN(parsed.name.size, with_line.size);
    if (!parsed.name.size) // It goes by its place.
        parsed.name = (struct hd_bytes){
            rest.data,
            has_column ? (size_t)(with_line.data + with_line.size - rest.data) : rest.size};
    hd_take(&rest, "file://");
    return (struct hd_jit_name){parsed.name, rest, line <= INT32_MAX ? line : 0};
}

struct hd_jit_name hd_parse_jit_name(struct hd_bytes symbol)
{
    static const char *const javascript[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    struct hd_jit_name parsed = {hd_julia_name(symbol), hd_bytes_of(""), 0};
    struct hd_bytes rest = symbol;
    for (size_t i = 0; i < HD_COUNT(javascript) && !parsed.name.size && rest.size == symbol.size;
         i++)
        if (hd_take(&rest, javascript[i]))
            parsed = parse_javascript(rest);
    if (rest.size == symbol.size && hd_take(&rest, "py::")) {
        parsed.name = hd_take_until(&rest, ':');
        parsed.file = rest;
    }
    parsed.name = parsed.name.size ? parsed.name : symbol;
    return parsed;
}
