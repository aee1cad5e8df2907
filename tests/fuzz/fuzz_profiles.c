// The importers of profiles and traces, and everything after them.
//
// Random bytes would seldom be well framed. So the first byte chooses a format, whose beginning and
// framing are then supplied; or it chooses none, and the rest is taken as it is.
#include "../memory_file.h"
#include "fuzzing.h"
#include "import/import.h"
#include "showing.h"

struct input {
    const uint8_t *next, *end;
};

static uint8_t take(struct input *input) { return input->next < input->end ? *input->next++ : 0; }

static uint64_t spread(uint8_t byte)
{
    return byte < 192 ? byte : byte < 254 ? UINT64_C(1) << (byte - 190) : UINT64_MAX >> byte % 2;
}

/** Bytes from 128 on stand for words of the formats. */
static void put_text(struct hd_buffer *file, struct input *input, bool is_caliper)
{
    static const char of_caliper[] =
        "\n__rec=node,id=|\n__rec=ctx,ref=|\n__rec=globals,ref=|,attr=|,data=|,parent=|,attr=8,"
        "data=|"
        ",attr=10,data=256|,attr=20,data=|=20|=21|=22|time.duration.ns|time.offset.ns|mpi.rank|"
        "pthread.id|event.begin#region|event.end#step|step|inclusive#sum#time.duration|sum#rc."
        "count|"
        "source.function#callpath.address|9223372036854775807|1e300|],[|null|]],\"columns\":["
        "\"time\",|"
        "\"path\"|\"mpi.rank\"|],\"nodes\":[{|},{\"label\":\"a\",\"parent\":|\"count\"";
    static const char words[] =
        ",{\"ph\":\"X\",\"ts\":|,{\"ph\":\"B\",\"ts\":|,{\"ph\":\"E\",\"ts\":|,{\"ph\":\"b\","
        "\"ts\":|"
        ",{\"ph\":\"e\",\"ts\":|,{\"ph\":\"C\",\"ts\":|,{\"ph\":\"i\",\"ts\":|,\"dur\":|,\"tid\":|"
        ",\"name\":\"a\"|,\"name\":\"\\ud83d\"|,\"args\":{\"name\":1}|,\"id\":|,\"children\":[|"
        ",{\"callFrame\":{\"functionName\":\"f\"},\"id\":|],\"samples\":[|],\"timeDeltas\":[|"
        "],\"weights\":[|,{\"unit\":\"seconds\",\"samples\":[[|,{\"type\":\"O\",\"frame\":0,\"at\":"
        "|"
        ",{\"type\":\"C\",\"at\":|],\"events\":[|9223372036854775807|1e300|\napp 1/2 [0] 1.5: |"
        " cycles:u: |\n\t4f main+0x1 (/app)|\n\t4f f (inlined)|\n  a.c:7|\n1: 8 [2: 16] @ 0x4f|"
        "\nMAPPED_LIBRARIES:\n|\n0-ff r-xp 0 0:0 0 /app";
    while (input->next < input->end) {
        const uint8_t byte = take(input);
        const char *word = is_caliper ? of_caliper : words;
        for (int place = byte % 32; place; place--)
            word = strchr(word, '|') + 1;
        if (byte < 128)
            HD_PUSH(*file, byte);
        else
            hd_buffer_append(file, word, strcspn(word, "|"));
    }
}

static void put_varint(struct hd_buffer *file, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        HD_PUSH(*file, (uint8_t)(number | 128));
    HD_PUSH(*file, (uint8_t)number);
}

/** A byte is a field's number, plus 128 for a message. 0 ends one. */
static void put_fields(struct hd_buffer *file, struct input *input, int depth)
{
    for (uint8_t byte; depth < 8 && (byte = take(input));) {
        HD_AUTO_BUFFER struct hd_buffer inner = {0};
        if (byte >= 128)
            put_fields(&inner, input, depth + 1);
        put_varint(file, 8 * (byte % 128 % 67) + (byte >= 128 ? 2 : 0));
        put_varint(file, byte >= 128 ? inner.count : spread(take(input)));
        hd_buffer_append(file, inner.at, inner.count);
    }
}

static void put_packets(struct hd_buffer *file, struct input *input)
{
    while (input->next < input->end) {
        HD_AUTO_BUFFER struct hd_buffer packet = {0};
        put_fields(&packet, input, 0);
        put_varint(file, '\n');
        put_varint(file, packet.count);
        hd_buffer_append(file, packet.at, packet.count);
    }
}

/** FXT and perf both have records of words. The first has the size, in different bits. */
static void put_records(struct hd_buffer *file, struct input *input, bool is_fxt)
{
    while (input->next < input->end) {
        uint64_t header = 0;
        const uint64_t count = take(input) % 24;
        for (int i = 0; i < (is_fxt ? 8 : 1); i++)
            header = header << 8 | take(input);
        header = is_fxt ? (header & ~UINT64_C(0xfff0)) | (count + 1) << 4
                        : header % 84 | UINT64_C(2) << 32 | 8 * (count + 1) << 48;
        hd_buffer_append(file, &header, sizeof header);
        for (uint64_t i = 0; i < count; i++)
            hd_buffer_append(file, &(uint64_t){spread(take(input))}, sizeof(uint64_t));
    }
}

static void put_perf_data(struct hd_buffer *file, struct input *input)
{
    uint64_t attribute[17] = {64 | UINT64_C(136) << 48, 1 | UINT64_C(128) << 32};
    for (int i = 0; i < 3; i++)
        attribute[4] = attribute[4] << 8 | take(input); // What its samples hold.
    attribute[11] = 0xff0fff;                           // Their registers.
    hd_buffer_append(file, "PERFILE2\20\0\0\0\0\0\0\0", 16);
    hd_buffer_append(file, attribute, sizeof attribute);
    put_records(file, input, false);
}

/** Three bytes make a line: its kind and thread, and two places among a few functions. */
static void put_branches(struct hd_buffer *file, struct input *input)
{
    static const char *const kinds[] = {
        "call",    "call",   "call",         "return",         "return",  "return", "jmp",   "jmp",
        "tr strt", "tr end", "tr end  call", "tr end  return", "syscall", "iret",   "hw int"};
    static const char *const names[] = {
        "main",        "f",       "f.cold",  "g",         "hop",
        "swapcontext", "longjmp", "_setjmp", "[unknown]", "__x86_return_thunk",
        "sys_read",    "sys_copy"};
    for (unsigned time = 0; input->next < input->end; time++) {
        const unsigned kind = take(input), thread = kind / 16 % 3;
        if (kind % 16 == HD_COUNT(kinds)) {
            hd_buffer_print(file, " instruction trace error type 1 pid 1 tid %d code 7: x\n",
                            (int)kind / 64 - 1);
            continue;
        }
        hd_buffer_print(file, "1/%u 1.%09u: branches: %s", thread, time ^ kind / 128 * 5,
                        kinds[kind % 16]);
        for (int side = 0; side < 2; side++) {
            const unsigned place = take(input), function = place % HD_COUNT(names),
                           offset = place / 64 * 5;
            hd_buffer_print(file, " %s%x %s+0x%x (a)%s", function < 10 ? "" : "ffffffff8100",
                            0x1000 + 64 * function + offset, names[function], offset,
                            side ? "\n" : " =>");
        }
    }
}

static void put_file(struct hd_buffer *file, struct input *input)
{
    static const char *const texts[] = {
        "{\"traceEvents\":[{}",
        "{\"nodes\":[{}",
        "{\"shared\":{\"frames\":[{}]},\"profiles\":[{}",
        "a;b 1\n",
        "app 1 1.0: 1 cpu-clock:\n",
        "heap profile: 1: 8 [1: 8] @ heap_v2/64\n",
        ("__rec=node,id=19,attr=10,data=256\n__rec=node,id=20,attr=8,data=region,parent=19\n"
         "__rec=node,id=21,attr=8,data=time.duration.ns\n__rec=node,id=22,attr=8,data="),
        "{\"column_metadata\":[],\"data\":[["};
    enum {
        FIRST_OF_CALIPER = 6,
        PPROF = HD_COUNT(texts),
        PERFETTO,
        FXT,
        PERF_DATA,
        OLDER_CPU,
        BRANCHES,
        AS_IT_IS
    };
    const unsigned format = take(input) % (AS_IT_IS + 1);
    if (format < PPROF) {
        hd_buffer_print(file, "%s", texts[format]);
        put_text(file, input, format >= FIRST_OF_CALIPER);
    } else if (format == PPROF) {
        hd_buffer_append(file, "\n\2\10\1\62\0\62\1a\62\1b", 12);
        while (input->next < input->end)
            put_fields(file, input, 0);
    } else if (format == PERFETTO) {
        hd_buffer_append(file, "\n\2\120\1", 4);
        put_packets(file, input);
    } else if (format == FXT) {
        hd_buffer_append(file, &(uint64_t){0x0016547846040010}, sizeof(uint64_t));
        put_records(file, input, true);
    } else if (format == PERF_DATA) {
        put_perf_data(file, input);
    } else if (format == BRANCHES) {
        put_branches(file, input);
    } else if (format == OLDER_CPU) {
        hd_buffer_append(file, (uint64_t[]){0, 3, 0, 10000, 0}, 5 * sizeof(uint64_t));
        while (input->next < input->end)
            hd_buffer_append(file, &(uint64_t){spread(take(input))}, sizeof(uint64_t));
    } else {
        hd_buffer_append(file, input->next, input->end - input->next);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HD_AUTO_BUFFER struct hd_buffer content = {0};
    put_file(&content, &(struct input){data, data + size});
    const struct memory_file file = memory_file_of(content.at, content.count);
    HD_AUTO(hd_query_deinit) struct hd_query query = HD_EMPTY_QUERY;
    query.range = size % 4 ? query.range : (struct hd_range){20, 9000};
    HD_AUTO_RUN struct hd_run run;
    if (hd_run_init(&run)) {
        hd_open_run(&run, (const char *[]){file.path}, 1, (struct hd_import_options){.threads = 1});
        HD_AUTO_TABLE struct hd_table table = {0};
        if (size % 7) // Or the views would take nearly all the time.
            hd_view_tree(&run, &query, &table, &(struct hd_error){0});
        else
            show(&run, &query);
    }
    close(file.fd);
    return 0;
}
