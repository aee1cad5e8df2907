#include "base/file.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "export/sql/database.h"
#include "export/sql/relations.h"
#include "render/render.h"

static const char *table_name(size_t index, struct hd_buffer *columns)
{
    if (index == HD_RELATION_COUNT)
        return NULL;
    for (const char *column = hd_relations[index].columns; column; column = strchr(column, ',')) {
        column += strspn(column, ", ");
        hd_buffer_print(columns, "%s%.*s", columns->count ? ", " : "", (int)strcspn(column, " "),
                        column);
    }
    return hd_relations[index].name;
}

/** A statement that starts with a comment would pass for an option. */
static void drop_leading_comments(char **argv)
{
    for (; *argv; argv++)
        if (hd_starts_with(*argv, "--") && strcspn(*argv, " \n") < strcspn(*argv, "=") &&
            strchr(*argv, '\n'))
            *argv = strchr(*argv, '\n');
}

static int run_query(int argc, char **argv)
{
    drop_leading_comments(argv);
    HD_AUTO(hd_reading_deinit) struct hd_reading reading = {.query = HD_EMPTY_QUERY};
    int status;
    char **operands = hd_parse_options(&hd_query_command, argc, argv, &reading, &status);
    if (operands && !*operands)
        return hd_wrong_call(&hd_query_command, "query needs a statement in SQL");
    if (!operands || (status = hd_open_inputs(&reading, operands + 1, false)))
        return status;
    if (!reading.run.sources.count)
        return hd_end_reading(&reading);
    struct hd_error error = {0};
    HD_AUTO_TABLE struct hd_table table = {.view = "query"};
    if (!hd_ask_sql(&reading.run, &reading.query, *operands, &table, &error))
        return hd_say_error(&error);
    hd_begin_printing(&reading);
    struct hd_terminal terminal = hd_terminal_for(stdout);
    terminal.width = 0; // What was asked for is never cut.
    if (reading.format == HD_FORMAT_JSON)
        hd_render_json(stdout, &reading.run, &table, true);
    else if (reading.format == HD_FORMAT_CSV)
        hd_render_csv(stdout, &table);
    else
        hd_render_text(&terminal, &table);
    return hd_check_memory(&error) ? hd_end_reading(&reading) : hd_say_error(&error);
}

static const struct hd_option options[] = {
    {"format", 'f', "FORMAT text|csv|json", "text (the default), csv or json", hd_take_format},
    {0},
};

const struct hd_command hd_query_command = {
    .name = "query",
    .summary = "ask about a run in SQL",
    .usage = "[options] SQL [RUN...]",
    .description = "Runs one statement of SQLite's over a run's tables. Several runs are merged; "
                   "with none, it takes the newest in this folder.",
    .groups = {{"Options", options}, {"Choosing rows", hd_row_options}},
    .choices = &(const struct hd_choices){"Tables (times are nanoseconds)", .name = table_name},
    .examples = "  heddle query 'select name, count(*), max(total) from tasks group by name'\n"
                "  heddle query -f csv 'select * from spans where duration > 1e6' app.heddle\n",
    .run = run_query,
};
