// The viewer's requests, on a small run. The input's words, which end with NULs, are the route and
// then keys and values; one of a single byte stands for a word that the server knows.
#include "../memory_file.h"
#include "fuzzing.h"
#include "import/import.h"
#include "serve/lookups.h"
#include "serve/questions.h"

static const char trace[] = "[{\"name\":\"a\",\"ph\":\"X\",\"ts\":0,\"dur\":9,\"pid\":1,\"tid\":1},"
                            "{\"name\":\"b\",\"ph\":\"X\",\"ts\":1,\"dur\":0,\"pid\":1,\"tid\":1},"
                            "{\"name\":\"b\",\"ph\":\"X\",\"ts\":2,\"dur\":3,\"pid\":1,\"tid\":2},"
                            "{\"name\":\"c\",\"ph\":\"C\",\"ts\":2,\"pid\":1,\"args\":{\"v\":3}}]";

static const char *spelled_out(const char *word)
{
    static const char *const words[] = {
        "tile",  "look", "links", "search", "report",    "activity", "level",  "strips",
        "loads", "id",   "track", "start",  "end",       "text",     "time",   "strip",
        "back",  "stay", "view",  "flat",   "histogram", "inverted", "diff",   "name",
        "limit", "rank", "by",    "where",  "thread",    "metric",   "source", "diff-tree"};
    return (uint8_t)*word >= 0x80 && !word[1] ? words[(uint8_t)*word % HD_COUNT(words)] : word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct hd_run run;
    static struct hd_index index;
    static struct hd_query query;
    static FILE *out;
    if (!out) {
        const struct memory_file file = memory_file_of(trace, sizeof trace - 1);
        query = HD_EMPTY_QUERY;
        query.base = &run;
        hd_run_init(&run);
        hd_open_run(&run, (const char *[]){file.path}, 1, (struct hd_import_options){.threads = 1});
        struct hd_error error = {0};
        if (!hd_index_init(&index, hd_build_index(&run, &query, &error), &error) ||
            !index.strip_count)
            abort();
        out = fopen("/dev/null", "w");
    }
    HD_AUTO_FREE char *words = hd_allocate(size + 1, 1);
    memcpy(words, data, size);
    const struct hd_request given = hd_unpack_request((struct hd_bytes){words, size + 1});
    struct hd_request request = {.route = spelled_out(given.route)};
    for (size_t i = 0; i < given.count; i++)
        hd_add_parameter(&request, spelled_out(given.parameters[i].key),
                         spelled_out(given.parameters[i].value));
    for (size_t i = 0; i < request.count; i++) // Any other may take regcomp minutes.
        if (strstr("focus ignore hide", request.parameters[i].key) &&
            !hd_pattern_is_tame(request.parameters[i].value))
            return 0;
    static const char *const needed[] = {"level", "tile", "id", "track", "start", "time", "strip"};
    for (size_t i = 0; hd_is_lookup(request.route) && i < HD_COUNT(needed); i++)
        hd_add_parameter(&request, needed[i], "1");
    if (hd_is_lookup(request.route))
        hd_look_up(&index, &query.source_folders, &request, out, &(struct hd_error){0});
    else if (strcmp(request.route, "picture") != 0) // That would test Graphviz.
        hd_answer_from_run(&run, &query, &request, out, &(struct hd_error){0});
    return 0;
}
