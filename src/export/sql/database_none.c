#include "export/formats.h"
#include "export/sql/database.h"

const bool hd_has_sqlite = false;

static bool refuse(struct hd_error *error)
{
    return hd_fail(error, HD_SYSTEM,
                   "this heddle was built without SQLite (Debian: libsqlite3-dev)");
}

bool hd_ask_sql(struct hd_run *run, const struct hd_query *query, const char *sql,
                struct hd_table *table, struct hd_error *error)
{
    (void)run;
    (void)query;
    (void)sql;
    (void)table;
    return refuse(error);
}

bool hd_export_sqlite(struct hd_run *run, const struct hd_query *query, FILE *out,
                      struct hd_error *error)
{
    (void)run;
    (void)query;
    (void)out;
    return refuse(error);
}
