// The text of `perf script`: a heading for each sample, and then its frames from the innermost out.
// Or a line for each branch of a hardware trace.
#include "import/branches/branches.h"
#include "import/perf/events.h"
#include "import/perf/script_lines.h"
#include "store/content.h"

/** Its texts are the builder's strings, since its line is gone by the time that its sample ends. */
struct frame {
    uint64_t address;
    uint32_t symbol, module, file, line;
    bool is_inlined;
};

struct parser {
    char clock;
    struct hd_intake *intake;
    bool is_in_sample, skips_frames, follows_blank, follows_branch;
    struct hd_context context;
    int64_t time, origin, value;
    uint64_t offset;
    HD_VECTOR(struct frame) frames;
    hd_id_vector stack, thread_names; // The latter by track.
    struct hd_branches branches;
    bool has_origin;
};

static bool claims(const struct hd_foreign_file *file)
{
    enum { LINES_TRIED = 20 };
    struct hd_bytes rest = file->start;
    struct hd_script_heading heading;
    struct hd_script_frame frame;
    for (int i = 0; i < LINES_TRIED && rest.size; i++) {
        if (!hd_parse_script_heading(hd_take_telling_line(&rest), &heading))
            continue;
        struct hd_bytes next = rest;
        const bool has_frame = hd_parse_script_frame(heading.rest, &frame) ||
                               (hd_parse_script_frame(hd_take_telling_line(&next), &frame) &&
                                frame.module.size + frame.symbol.size);
        if ((heading.time >= 0 && heading.tid >= 0 && heading.event.size) ||
            (has_frame && (frame.module.size || heading.time >= 0)) ||
            (heading.time >= 0 && hd_holds(heading.rest, " => ")))
            return hd_is_text(file->start);
    }
    return false;
}

/** Of a real function at `frames[*next - 1]`, and of those inlined into it, which come before it.
 */
static uint32_t take_location(struct parser *parser, size_t *next)
{
    struct hd_intake *intake = parser->intake;
    const struct frame *outer = &parser->frames.at[*next - 1];
    struct hd_frame frames[HD_MOST_FRAMES];
    size_t count = 0;
    do {
        const struct frame *frame = &parser->frames.at[--*next];
        frames[count++] = (struct hd_frame){
            hd_intake_function(intake, hd_builder_bytes(intake->builder, frame->symbol),
                               hd_bytes_of(""), hd_builder_bytes(intake->builder, frame->file),
                               outer->module),
            frame->line};
    } while (*next && count < HD_COUNT(frames) && parser->frames.at[*next - 1].is_inlined &&
             parser->frames.at[*next - 1].address == outer->address);
    return hd_intake_location(intake, outer->module, outer->address, frames, count);
}

static void end_sample(struct parser *parser)
{
    if (parser->is_in_sample) {
        parser->stack.count = 0;
        for (size_t next = parser->frames.count; next;)
            HD_PUSH(parser->stack, take_location(parser, &next));
        parser->context.stack =
            hd_intake_stack(parser->intake, 0, parser->stack.at, parser->stack.count);
        hd_intake_sample(parser->intake, parser->time, parser->context, parser->value);
    }
    parser->is_in_sample = parser->skips_frames = false;
    parser->frames.count = 0;
}

static bool add_frame(struct parser *parser, struct hd_bytes line)
{
    struct hd_script_frame frame;
    if (!hd_parse_script_frame(line, &frame))
        return false;
    const uint32_t symbol = hd_builder_string(parser->intake->builder, frame.symbol);
    if (parser->frames.count <= HD_DEEPEST_STACK) {
        HD_PUSH(parser->frames,
                (struct frame){frame.address, symbol,
                               hd_intake_module(parser->intake, frame.module, hd_bytes_of("")),
                               .is_inlined = frame.is_inlined});
    }
    return true;
}

/** With the field srcline, each frame is followed by "file:line", or by what perf knows in its
 * place. */
static bool add_source(struct parser *parser, struct hd_bytes line)
{
    struct hd_bytes file = hd_trimmed(line), number;
    struct frame *frame = parser->frames.count && hd_begins(line, "  ")
                              ? &parser->frames.at[parser->frames.count - 1]
                              : NULL;
    uint64_t value;
    if (!frame || !hd_cut_last(&file, ':', &number) || !hd_take_number(&number, 10, &value))
        return frame && hd_ends(hd_trimmed(line), "]");
    frame->is_inlined |= hd_ends(number, "(inlined)");
    if (value && value <= INT32_MAX) {
        frame->file = hd_builder_string(parser->intake->builder, file);
        frame->line = value;
    }
    return true;
}

static uint32_t thread_of(struct parser *parser, const struct hd_script_heading *heading)
{
    const uint32_t track =
        hd_intake_thread(parser->intake, HD_MAX(heading->pid, 0), HD_MAX(heading->tid, 0));
    const uint32_t name = hd_builder_string(parser->intake->builder, heading->name);
    while (parser->thread_names.count <= track)
        if (!HD_PUSH(parser->thread_names, 0))
            return track;
    if (parser->thread_names.at[track] != name)
        hd_intake_name_track(parser->intake, track, heading->name);
    parser->thread_names.at[track] = name;
    return track;
}

static int64_t time_in_run(struct parser *parser, int64_t time)
{
    parser->origin = parser->has_origin ? parser->origin : time;
    parser->has_origin = true;
    return time - parser->origin;
}

static void read_branch(struct parser *parser, const struct hd_script_heading *heading)
{
    thread_of(parser, heading);
    if (heading->time < 0 ||
        !hd_add_branch(&parser->branches, heading, time_in_run(parser, heading->time)))
        hd_flaw(parser->intake, "bad_record", HD_ERROR, (int64_t)parser->intake->line_offset,
                "a branch lacks its time, its kind or an address, and is skipped; `perf script` "
                "needs the fields time, flags, ip, addr, sym and symoff");
}

/** "cbr: 30 freq: 3000 MHz (100%)". */
static void read_frequency(struct parser *parser, const struct hd_script_heading *heading)
{
    struct hd_builder *builder = parser->intake->builder;
    struct hd_bytes rest = heading->rest, word;
    while ((word = hd_take_word(&rest)).size && !hd_is(word, "freq:"))
        continue;
    uint64_t megahertz;
    if (heading->time < 0 || !hd_take_number(&rest, 10, &megahertz))
        return;
    struct hd_context context = {.metric = hd_builder_metric(builder, hd_bytes_of("CPU frequency"),
                                                             "MHz", HD_METRIC_COUNTER)};
    context.track = thread_of(parser, heading);
    const int64_t time = time_in_run(parser, heading->time);
    hd_builder_reading(builder, HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME), context,
                       (double)megahertz);
}

/** Beside branches, a sample's line has the field addr before its own address. */
static struct hd_bytes without_data_address(struct hd_bytes text)
{
    struct hd_bytes rest = text;
    const bool has_first = hd_is_number(hd_take_word(&rest), 16, &(uint64_t){0});
    struct hd_bytes further = rest;
    const bool has_second = hd_is_number(hd_take_word(&further), 16, &(uint64_t){0});
    return has_first && has_second && !hd_begins(hd_trimmed(further), "(") ? rest : text;
}

static void begin_sample(struct parser *parser, const struct hd_script_heading *heading)
{
    struct hd_intake *intake = parser->intake;
    end_sample(parser);
    const bool is_branch = hd_holds(heading->rest, " => ") &&
                           (!heading->event.size || hd_begins(heading->event, "branches"));
    parser->follows_branch = is_branch;
    if (is_branch)
        read_branch(parser, heading);
    else if (hd_is(heading->event, "cbr"))
        read_frequency(parser, heading);
    if (is_branch || hd_is(heading->event, "cbr") || hd_is(heading->event, "psb") ||
        hd_begins(heading->event, "PERF_RECORD_") || hd_begins(heading->rest, "PERF_RECORD_")) {
        hd_count_flaws(intake, "lost_samples", HD_ERROR,
                       hd_begins(heading->rest, "PERF_RECORD_LOST"), HD_PERF_LOST_MESSAGE);
        parser->skips_frames = true;
        return;
    }
    if (!intake->records && heading->time < 0)
        hd_builder_forgo_timeline(intake->builder);
    parser->time = time_in_run(parser, heading->time);
    const bool has_amount = heading->period >= 0 && heading->event.size;
    parser->context = (struct hd_context){
        .metric = hd_perf_metric(
            intake, has_amount ? heading->event : hd_bytes_of(HD_SAMPLES_METRIC), &parser->clock)};
    parser->context.track = thread_of(parser, heading);
    parser->context.labels = hd_perf_labels(intake, heading->event);
    parser->value = has_amount ? heading->period : 1;
    parser->offset = intake->line_offset;
    parser->is_in_sample = true;
    if (hd_ends(heading->rest, ")"))
        add_frame(parser, without_data_address(heading->rest));
}

static void read_comment(struct hd_intake *intake, struct hd_bytes line)
{
    const struct hd_bytes key = hd_trimmed(hd_take_until(&line, ':'));
    if (hd_is(key, "# cmdline") || hd_is(key, "# hostname"))
        hd_intake_metadata(intake, hd_is(key, "# cmdline") ? "recorded_by" : "host",
                           hd_trimmed(line));
}

static void skip_line(struct parser *parser, bool is_indented)
{
    hd_flaw(parser->intake, "bad_record", HD_ERROR, (int64_t)parser->intake->line_offset,
            "a line is neither a sample's heading nor a frame of one, and is skipped");
    if (!is_indented &&
        parser->follows_blank) { // It was a heading, and the frames that follow are its own.
        end_sample(parser);
        parser->skips_frames = true;
    }
}

static void read_line(struct parser *parser, struct hd_bytes line)
{
    struct hd_script_heading heading;
    const bool is_indented = hd_is_space(*line.data);
    if (*line.data == '#')
        read_comment(parser->intake, line);
    else if (hd_parse_trace_error(line, &heading))
        hd_add_gap(&parser->branches, &heading);
    else if (*line.data != '\t' && hd_parse_script_heading(line, &heading) &&
             (heading.time >= 0 || !is_indented || !hd_is_number(heading.name, 16, &(uint64_t){0})))
        begin_sample(parser, &heading);
    else if (!is_indented ||
             !((parser->skips_frames && !parser->follows_branch) ||
               (parser->is_in_sample && (add_frame(parser, line) || add_source(parser, line)))))
        skip_line(parser, is_indented);
}

/** For a last line that lacks its newline. A frame ends in its module, and a branch has two. */
static bool may_be_whole(const struct parser *parser, struct hd_bytes line)
{
    struct hd_bytes text = hd_trimmed(line);
    if (!text.size)
        return !parser->is_in_sample || parser->follows_blank || !hd_begins(line, "\t");
    struct hd_script_frame last;
    if (parser->is_in_sample && *line.data == '\t' && hd_parse_script_frame(line, &last))
        return hd_ends(text, ")") && (last.module.size || last.is_inlined);
    return hd_ends(text, ")") && (hd_holds(text, " => ") || !hd_holds(text, " branches"));
}

static void read_script(struct hd_intake *intake)
{
    if (!hd_intake_begin(intake, 0))
        return;
    hd_intake_tell_format(intake, "perf script");
    struct parser parser = {.intake = intake, .branches = {.intake = intake}};
    for (struct hd_bytes line; hd_next_line(intake, &line);) {
        if (!intake->line_is_ended && !may_be_whole(&parser, line)) {
            const bool is_frame = parser.is_in_sample && hd_is_space(*line.data);
            hd_tell_cut(intake, is_frame ? parser.offset : intake->line_offset, "a sample");
            parser.is_in_sample &= !is_frame;
        } else if (hd_trimmed(line).size) {
            read_line(&parser, line);
        }
        parser.follows_blank = !hd_trimmed(line).size;
    }
    parser.is_in_sample &= intake->stream.state == HD_STREAM_ENDED || parser.follows_blank;
    end_sample(&parser);
    hd_write_branches(&parser.branches);
    hd_branches_deinit(&parser.branches);
    free(parser.frames.at);
    free(parser.stack.at);
    free(parser.thread_names.at);
}

const struct hd_importer hd_perf_script_importer = {.claims = claims, .read = read_script};
