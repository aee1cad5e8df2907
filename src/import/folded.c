// Folded stacks: "outer;inner amount" on each line.
#include "import/intake.h"
#include "store/content.h"

/** Leaves the stack in `line`. */
static bool take_amount(struct hd_bytes *line, int64_t *amount, bool *is_rounded)
{
    *line = hd_trimmed(*line);
    size_t start = line->size;
    while (start && !hd_is_space(line->data[start - 1]))
        start--;
    struct hd_bytes number = hd_after(*line, start), again = number;
    int64_t thousandths;
    *line = hd_trimmed((struct hd_bytes){line->data, start});
    *is_rounded =
        hd_holds(number, ".") && hd_take_decimal(&again, 3, &thousandths) && thousandths % 1000;
    return hd_take_decimal(&number, 0, amount) && !number.size && line->size;
}

static bool claims(const struct hd_foreign_file *file)
{
    enum { LINES_TRIED = 50 };
    int stacks = 0, deep_stacks = 0, others = 0;
    struct hd_bytes rest = file->start, line;
    while (stacks + others < LINES_TRIED && (line = hd_take_telling_line(&rest)).size) {
        const bool is_deep = hd_holds(line, ";");
        if (!stacks && !rest.size && is_deep && line.size > UINT16_MAX) // It fills the whole start.
            return file->is_named && hd_is_text(file->start);
        int64_t amount;
        const bool is_stack = take_amount(&line, &amount, &(bool){0});
        stacks += is_stack;
        deep_stacks += is_stack && is_deep;
        others += !is_stack && (rest.size || !stacks); // The last may be cut.
    }
    return (deep_stacks ? stacks >= others : file->is_named && stacks && !others) &&
           hd_is_text(file->start);
}

static void read_folded(struct hd_intake *intake)
{
    if (!hd_intake_begin(intake, 0))
        return;
    hd_intake_tell_format(intake, "Folded stacks");
    hd_builder_forgo_timeline(intake->builder);
    struct hd_context context = {.metric = hd_builder_metric(intake->builder,
                                                             hd_bytes_of(HD_SAMPLES_METRIC),
                                                             "count", HD_METRIC_SAMPLED)};
    HD_AUTO_VECTOR hd_id_vector stack = {0};
    for (struct hd_bytes line; hd_next_line(intake, &line);) {
        const int64_t offset = (int64_t)intake->line_offset;
        const bool is_remark = !hd_trimmed(line).size || hd_begins(line, "# ") || hd_is(line, "#");
        int64_t amount;
        bool is_rounded;
        if (is_remark)
            continue;
        if (!take_amount(&line, &amount, &is_rounded)) {
            if (intake->line_is_ended)
                hd_flaw(intake, "bad_record", HD_ERROR, offset,
                        "a line is not a stack and an amount, and is skipped");
            else
                hd_tell_cut(intake, offset, "a line");
            continue;
        }
        if (is_rounded)
            hd_flaw(intake, "mended", HD_NOTE, offset, "an amount has a fraction, and is rounded");
        for (stack.count = 0; line.size;)
            HD_PUSH(stack,
                    hd_intake_named_code(intake, hd_take_until(&line, ';'), hd_bytes_of(""), 0));
        context.stack = hd_intake_stack(intake, 0, stack.at, stack.count);
        hd_builder_add_row(intake->builder, context, (struct hd_amount){amount, 0});
        intake->records++;
    }
}

const struct hd_importer hd_folded_importer = {.claims = claims, .read = read_folded};
