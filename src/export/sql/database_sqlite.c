// Fills an SQLite database with a run's rows, to ask it or to hand it over.
#include "base/file.h"
#include "base/utf8.h"
#include "export/formats.h"
#include "export/sql/database.h"
#include "export/sql/relations.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

const bool hd_has_sqlite = true;

enum { MOST_COLUMNS = 16 };

struct database {
    sqlite3 *handle;
    sqlite3_stmt *inserts[HD_RELATION_COUNT], *question;
    char types[HD_RELATION_COUNT][MOST_COLUMNS + 1]; // The first letter of each column's.
    struct hd_buffer text;
    struct hd_error *error;
};

static void database_deinit(struct database *database)
{
    for (size_t i = 0; i < HD_RELATION_COUNT; i++)
        sqlite3_finalize(database->inserts[i]);
    sqlite3_finalize(database->question);
    sqlite3_close(database->handle);
    hd_buffer_deinit(&database->text);
}

static bool fail(struct database *database, enum hd_error_kind kind)
{
    return hd_fail(database->error, kind, "%s: %s",
                   kind == HD_WRONG_CALL ? "SQL" : "the temporary database, in TMPDIR",
                   sqlite3_errmsg(database->handle));
}

static bool execute(struct database *database, const char *sql)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail(database, HD_SYSTEM);
}

static bool create_table(struct database *database, enum hd_relation relation)
{
    const struct hd_relation_schema *schema = &hd_relations[relation];
    struct hd_buffer *sql = &database->text;
    sql->count = 0;
    hd_buffer_print(sql, "CREATE TABLE %s (%s)", schema->name, schema->columns);
    if (!execute(database, hd_buffer_text(sql)))
        return false;
    sql->count = 0;
    hd_buffer_print(sql, "INSERT INTO %s VALUES (", schema->name);
    char *type = database->types[relation];
    for (const char *column = schema->columns; column; column = strchr(column + 1, ',')) {
        *type++ = strchr(column + strspn(column, ", "), ' ')[1];
        hd_buffer_print(sql, "%s", strchr(column + 1, ',') ? "?, " : "?)");
    }
    return sqlite3_prepare_v2(database->handle, hd_buffer_text(sql), -1,
                              &database->inserts[relation], NULL) == SQLITE_OK ||
           fail(database, HD_SYSTEM);
}

/** An empty path makes a temporary one, which goes to disk only if it is large. */
static bool open_database(struct database *database, const char *path)
{
    bool is_ready =
        (sqlite3_open(path, &database->handle) == SQLITE_OK || fail(database, HD_SYSTEM)) &&
        execute(database,
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536");
    for (size_t relation = 0; is_ready && relation < HD_RELATION_COUNT; relation++)
        is_ready = create_table(database, relation);
    return is_ready;
}

/** Readers such as Python's refuse a whole result over one byte that is not UTF-8. */
static void bind_text(struct database *database, sqlite3_stmt *insert, int column, const char *text)
{
    const struct hd_bytes valid = hd_valid_text(text, &database->text);
    sqlite3_bind_text(insert, column, valid.data, (int)valid.size,
                      valid.data == text ? SQLITE_STATIC : SQLITE_TRANSIENT);
}

static void insert_row(void *state, enum hd_relation relation, const struct hd_cell *row)
{
    struct database *database = state;
    sqlite3_stmt *insert = database->inserts[relation];
    const char *types = database->types[relation];
    if (database->error->kind != HD_OK)
        return;
    for (int i = 0; types[i]; i++) {
        if (row[i].is_null)
            sqlite3_bind_null(insert, i + 1);
        else if (types[i] == 'T')
            bind_text(database, insert, i + 1, row[i].text);
        else if (types[i] == 'R')
            sqlite3_bind_double(insert, i + 1, row[i].real);
        else
            sqlite3_bind_int64(insert, i + 1, row[i].number);
    }
    if (sqlite3_step(insert) != SQLITE_DONE)
        fail(database, HD_SYSTEM);
    sqlite3_reset(insert);
}

/** Only the tables that `sql` names, or all if it is NULL. */
static bool fill(struct database *database, struct hd_run *run, const struct hd_query *query,
                 const char *sql)
{
    if (query->split_count || query->metric || query->hide.set || query->show.set)
        return hd_fail(database->error, HD_WRONG_CALL,
                       "--by, --metric and --hide do not apply to SQL tables");
    struct hd_rows rows = {
        .run = run, .filter = {.run = run, .query = query}, .put = insert_row, .state = database};
    for (size_t i = 0; i < HD_RELATION_COUNT; i++)
        rows.is_wanted[i] = !sql || strcasestr(sql, hd_relations[i].name);
    return execute(database, "BEGIN") && hd_put_relations(&rows, database->error) &&
           database->error->kind == HD_OK && execute(database, "COMMIT");
}

/** SQLite takes ATTACH for reading, though it can make files. */
static int forbid_files(void *state, int action, const char *a, const char *b, const char *c,
                        const char *d)
{
    (void)state, (void)a, (void)b, (void)c, (void)d;
    return action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static bool prepare_question(struct database *database, const char *sql)
{
    sqlite3_set_authorizer(database->handle, forbid_files, NULL);
    if (hd_starts_with(sql, "\xef\xbb\xbf"))
        sql += 3;
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(database->handle, sql, -1, &database->question, &sql) != SQLITE_OK)
        return fail(database, HD_WRONG_CALL);
    const bool has_more =
        sqlite3_prepare_v2(database->handle, sql, -1, &second, NULL) != SQLITE_OK || second;
    sqlite3_finalize(second);
    return (database->question && !has_more && sqlite3_stmt_readonly(database->question) &&
            sqlite3_column_count(database->question)) ||
           hd_fail(database->error, HD_WRONG_CALL,
                   "query takes one statement that reads, such as SELECT; to change the tables, "
                   "export --to sqlite");
}

static const char *text_of_blob(struct hd_table *table, const uint8_t *bytes, int size)
{
    HD_AUTO_BUFFER struct hd_buffer digits = {0};
    for (int i = 0; i < size; i++)
        hd_buffer_print(&digits, "%02x", bytes[i]);
    return hd_table_format(table, "%s", hd_buffer_text(&digits));
}

/** SQLite's values have types and its columns have none, so ours widen to hold what comes. */
static void widen(struct hd_table *table, size_t column, enum hd_column_type wider)
{
    const enum hd_column_type old = table->columns.at[column].type;
    table->columns.at[column].type = wider;
    for (size_t at = column; old != wider && at < table->cells.count; at += table->columns.count) {
        struct hd_cell *cell = &table->cells.at[at];
        if (!cell->is_null)
            *cell =
                wider == HD_COLUMN_REAL
                    ? hd_real_cell((double)cell->number)
                    : hd_text_cell(old == HD_COLUMN_REAL
                                       ? hd_table_format(table, "%.15g", cell->real)
                                       : hd_table_format(table, "%lld", (long long)cell->number));
    }
}

static struct hd_cell take_value(sqlite3_stmt *question, int column, struct hd_table *table)
{
    const int type = sqlite3_column_type(question, column);
    if (type == SQLITE_NULL)
        return HD_NULL_CELL;
    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        widen(table, column, HD_COLUMN_TEXT);
    else if (type == SQLITE_FLOAT && table->columns.at[column].type == HD_COLUMN_ID)
        widen(table, column, HD_COLUMN_REAL);
    if (type == SQLITE_BLOB) {
        const uint8_t *bytes = sqlite3_column_blob(question, column);
        return hd_text_cell(text_of_blob(table, bytes, sqlite3_column_bytes(question, column)));
    }
    switch (table->columns.at[column].type) {
    case HD_COLUMN_ID: return hd_number_cell(sqlite3_column_int64(question, column));
    case HD_COLUMN_REAL: return hd_real_cell(sqlite3_column_double(question, column));
    default:
        return hd_text_cell(hd_table_format(table, "%s", sqlite3_column_text(question, column)));
    }
}

bool hd_ask_sql(struct hd_run *run, const struct hd_query *query, const char *sql,
                struct hd_table *table, struct hd_error *error)
{
    HD_AUTO(database_deinit) struct database database = {.error = error};
    if (!open_database(&database, "") || !prepare_question(&database, sql) ||
        !fill(&database, run, query, sql))
        return false;
    const int columns = sqlite3_column_count(database.question);
    for (int i = 0; i < columns; i++)
        HD_PUSH(table->columns,
                (struct hd_column){
                    hd_table_format(table, "%s", sqlite3_column_name(database.question, i)),
                    HD_COLUMN_ID, 0});
    table->keeps_columns = true;
    table->why_empty = "No rows.";
    hd_table_begin_group(table, 0);
    int status = SQLITE_DONE;
    while (!hd_memory_failed() && (status = sqlite3_step(database.question)) == SQLITE_ROW)
        for (int i = 0; i < columns; i++)
            HD_ADD_CELLS(table, take_value(database.question, i, table));
    return hd_check_memory(error) &&
           (status == SQLITE_DONE ||
            fail(&database, status == SQLITE_ERROR ? HD_WRONG_CALL : HD_SYSTEM));
}

/** SQLite writes only to a file with a name, and `out` may be a pipe. */
bool hd_export_sqlite(struct hd_run *run, const struct hd_query *query, FILE *out,
                      struct hd_error *error)
{
    const char *folder = getenv("TMPDIR");
    HD_AUTO_FREE char *path =
        hd_format("%s/heddle-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
    HD_AUTO_CLOSE int fd = path ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd < 0)
        return hd_fail(error, HD_SYSTEM, "cannot make a temporary file; TMPDIR says where: %m");
    HD_AUTO(database_deinit) struct database database = {.error = error};
    const bool is_open = open_database(&database, path);
    unlink(path);
    if (!is_open || !fill(&database, run, query, NULL))
        return false;
    char block[1 << 16];
    ssize_t size;
    for (uint64_t at = 0; (size = hd_read_at(fd, block, sizeof block, at)) > 0; at += size)
        fwrite(block, 1, size, out);
    return size == 0 || hd_fail(error, HD_SYSTEM, "cannot read a temporary file: %m");
}
