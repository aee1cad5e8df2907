// Where a config writes.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "caliper/reports.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static void append_unique_name(struct hd_buffer *path)
{
    const time_t now = time(NULL);
    char date[32];
    strftime(date, sizeof date, "%y%m%d-%H%M%S", localtime(&now));
    const int64_t moment[] = {getpid(), hd_now(), hd_clock_read(CLOCK_REALTIME)};
    hd_buffer_print(path, "%s_%d_%012" PRIx64 ".cali", date, getpid(),
                    (uint64_t)XXH3_64bits(moment, sizeof moment) >> 16);
}

/** "%name%" stands for that global. */
static void append_expanded(struct hd_buffer *path, const char *pattern,
                            const struct hd_cali_profile *profile)
{
    for (struct hd_bytes rest = hd_bytes_of(pattern); rest.size;) {
        const char *sign = memchr(rest.data, '%', rest.size);
        if (!sign || !strchr(sign + 1, '%')) {
            hd_buffer_append(path, rest.data, rest.size);
            return;
        }
        const struct hd_bytes plain = hd_take_until(&rest, '%'), name = hd_take_until(&rest, '%');
        HD_AUTO_FREE char *key = hd_copy_text(name.data, name.size);
        hd_buffer_print(path, "%.*s%s", (int)plain.size, plain.data,
                        hd_cali_global(profile, key) ?: "");
    }
}

static bool is_stream(const char *name)
{
    return strcmp(name, "stdout") == 0 || strcmp(name, "stderr") == 0;
}

static void name_output(struct hd_buffer *path, const struct hd_config *config,
                        const struct hd_cali_profile *profile)
{
    static const char *const usual[] = {
        [HD_RUNTIME_REPORT] = "stderr", [HD_RUNTIME_PROFILE] = "region_profile",
        [HD_SAMPLE_REPORT] = "stderr",  [HD_SAMPLE_PROFILE] = "sample_profile",
        [HD_MPI_REPORT] = "stdout",     [HD_LOOP_REPORT] = "stdout"};
    const char *given = config->values[HD_OPTION_OUTPUT], *name = given ?: usual[config->kind],
               *format = config->values[HD_OPTION_OUTPUT_FORMAT];
    if (config->values[HD_OPTION_OUTDIR] && !(name && (is_stream(name) || *name == '/'))) {
        append_expanded(path, config->values[HD_OPTION_OUTDIR], profile);
        hd_buffer_print(path, "/");
    }
    if (!name) {
        append_unique_name(path);
        return;
    }
    append_expanded(path, name, profile);
    if (is_stream(name) ||
        (config->kind != HD_RUNTIME_PROFILE && config->kind != HD_SAMPLE_PROFILE))
        return;
    // Or the ranks would write over each other.
    if (!given && !hd_is_joint(config) && hd_cali_global(profile, "mpi.world.size"))
        append_expanded(path, "-%mpi.rank%", profile);
    const char *ending = format && hd_starts_with(format, "json") ? ".json" : ".cali";
    if (!hd_ends_with(hd_buffer_text(path), ending))
        hd_buffer_print(path, "%s", ending);
}

static FILE *open_output(char *path, bool appends)
{
    if (is_stream(path))
        return fdopen(dup(strcmp(path, "stdout") == 0 ? STDOUT_FILENO : STDERR_FILENO), "w");
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    return fopen(path, appends ? "a" : "w");
}

bool hd_write_output(const struct hd_config *config, const struct hd_cali_profile *profile,
                     hd_notify_fn *notify, void (*write)(void *state, FILE *out), void *state)
{
    HD_AUTO_BUFFER struct hd_buffer path = {0};
    name_output(&path, config, profile);
    const char *name = hd_buffer_text(&path);
    FILE *out =
        hd_memory_failed()
            ? NULL
            : open_output((char *)name, hd_config_flag(config, HD_OPTION_OUTPUT_APPEND,
                                                       config->kind == HD_RUNTIME_REPORT ||
                                                           config->kind == HD_SAMPLE_REPORT));
    if (out) {
        write(state, out);
        const bool has_failed = ferror(out);
        if (fclose(out) == 0 && !has_failed && !hd_memory_failed())
            return true;
    }
    char message[700];
    snprintf(message, sizeof message, "%s cannot write to '%.500s': %s", config->name, name,
             strerror(hd_memory_failed() ? ENOMEM : errno));
    notify(message);
    return false;
}
