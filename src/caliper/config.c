#include "caliper/config.h"

#include "base/bytes.h"
#include "base/spelling.h"
#include "wire/hosting.h"

enum {
    REPORT = 1 << HD_RUNTIME_REPORT,
    PROFILE = 1 << HD_RUNTIME_PROFILE,
    SPOT = 1 << HD_SPOT,
    TRACE = 1 << HD_EVENT_TRACE,
    LOOPS = 1 << HD_LOOP_REPORT,
    SAMPLED = 1 << HD_SAMPLE_REPORT | 1 << HD_SAMPLE_PROFILE,
    TREES = REPORT | 1 << HD_SAMPLE_REPORT,
    PROFILES = PROFILE | 1 << HD_SAMPLE_PROFILE,
    MEASURED = REPORT | PROFILE | SPOT,
    EVENTS = MEASURED | TRACE,
    ALL = 0xff,
};

static const struct {
    const char *name;
    enum { FLAG, NUMBER, TEXT } type;
    unsigned configs;
} options[] = {
#define HD_OPTION(id, name, type, configs) {name, type, configs},
#include "caliper/options.def"
#undef HD_OPTION
};

static const struct {
    const char *name;
    enum hd_config_kind kind;
} kinds[] = {
    {"runtime-report", HD_RUNTIME_REPORT},
    {"runtime-profile", HD_RUNTIME_PROFILE},
    {"hatchet-region-profile", HD_RUNTIME_PROFILE},
    {"spot", HD_SPOT},
    {"event-trace", HD_EVENT_TRACE},
    {"sample-report", HD_SAMPLE_REPORT},
    {"sample-profile", HD_SAMPLE_PROFILE},
    {"hatchet-sample-profile", HD_SAMPLE_PROFILE},
    {"mpi-report", HD_MPI_REPORT},
    {"loop-report", HD_LOOP_REPORT},
};

/** Caliper's other options, and the beginnings of their families. They must not cost a user the
 * report. */
static const char *const declined[] = {
    "adiak.",
    "alloc.stats",
    "async_events",
    "comm.stats",
    "cross_query",
    "cuda.",
    "io.read.bandwidth",
    "io.write.bandwidth",
    "local_query",
    "loop.stats",
    "mem.bandwidth",
    "mem.pages",
    "mem.read.bandwidth",
    "mem.write.bandwidth",
    "mpi.message.count",
    "mpi.message.size",
    "openmp.",
    "papi.counters",
    "profile.cuda",
    "profile.hip",
    "profile.kokkos",
    "rocm.",
    "sampling",
    "source.location",
    "source.module",
    "time.variance",
    "timeseries.",
    "topdown.",
    "trace.cuda",
    "trace.io",
    "trace.kokkos",
    "trace.openmp",
    "umpire.",
};

struct parser {
    struct hd_configs *configs;
    struct hd_bytes rest;
    struct hd_buffer word;
    struct hd_error *error;
    uint64_t turn;
};

/** A config's own options come first, then those for all, then a manager's defaults. */
#define SHARED_TURN (UINT64_C(1) << 32)
#define DEFAULT_TURN (2 * SHARED_TURN)

void hd_configs_deinit(struct hd_configs *configs)
{
    free(configs->all.at);
    free(configs->metadata.at);
    free(configs->declined.at);
    hd_interner_deinit(&configs->texts);
}

const char *hd_option_name(enum hd_config_option option) { return options[option].name; }

/** 1, 0, or -1 if it is neither. */
static int truth_of(const char *text)
{
    static const char *const words[] = {"false", "true", "f", "t", "0", "1"};
    for (size_t i = 0; i < HD_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)(i % 2);
    return -1;
}

bool hd_config_flag(const struct hd_config *config, enum hd_config_option option, bool otherwise)
{
    return config->values[option] ? truth_of(config->values[option]) == 1 : otherwise;
}

double hd_config_number(const struct hd_config *config, enum hd_config_option option,
                        double otherwise)
{
    return config->values[option] ? strtod(config->values[option], NULL) : otherwise;
}

static const char *keep(struct hd_configs *configs, struct hd_bytes text)
{
    return hd_interned(&configs->texts, hd_intern(&configs->texts, text)).data;
}

static bool take(struct parser *parser, const char *sign)
{
    parser->rest = hd_trimmed(parser->rest);
    return hd_take(&parser->rest, sign);
}

static const char *take_word(struct parser *parser)
{
    struct hd_bytes *rest = &parser->rest;
    *rest = hd_trimmed(*rest);
    parser->word.count = 0;
    for (bool is_quoted = false;
         rest->size && (is_quoted || !(hd_is_space(*rest->data) || strchr(",=()", *rest->data)));
         *rest = hd_after(*rest, 1)) {
        if (*rest->data == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        *rest = hd_after(*rest, *rest->data == '\\' && rest->size > 1);
        HD_PUSH(parser->word, *rest->data);
    }
    return keep(parser->configs, hd_buffer_bytes(&parser->word));
}

/** What lies before the bracket that closes the one just taken. */
static const char *take_enclosed(struct parser *parser, const char *name)
{
    size_t size = 0;
    for (int depth = 1, is_quoted = false; size < parser->rest.size; size++) {
        const char next = parser->rest.data[size];
        is_quoted ^= next == '"';
        if (!is_quoted && !(depth += (next == '(') - (next == ')')))
            break;
    }
    const char *text = keep(parser->configs, (struct hd_bytes){parser->rest.data, size});
    parser->rest = hd_after(parser->rest, size);
    if (!take(parser, ")"))
        hd_fail(parser->error, HD_WRONG_CALL, "Expected ')' after the value of %s", name);
    return text;
}

static const char *take_value(struct parser *parser, const char *name)
{
    if (take(parser, "("))
        return take_enclosed(parser, name);
    if (!take(parser, "="))
        return "true";
    const char *value = take_word(parser);
    if (!*value)
        hd_fail(parser->error, HD_WRONG_CALL, "Expected value after \"%s=\"", name);
    return value;
}

static int find_option(const char *name)
{
    for (int option = 0; option < HD_OPTION_COUNT; option++)
        if (strcmp(name, options[option].name) == 0)
            return option;
    return -1;
}

static bool is_declined(const char *name)
{
    for (size_t i = 0; i < HD_COUNT(declined); i++)
        if (hd_ends(hd_bytes_of(declined[i]), ".") ? hd_begins(hd_bytes_of(name), declined[i])
                                                   : strcmp(name, declined[i]) == 0)
            return true;
    return false;
}

static void decline(struct hd_configs *configs, const char *name)
{
    HD_EACH(known, configs->declined)
        if (strcmp(*known, name) == 0)
            return;
    HD_PUSH(configs->declined, name);
}

static void tell_unknown(struct parser *parser, const char *name, bool may_be_config)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < HD_OPTION_COUNT + (may_be_config ? HD_COUNT(kinds) : 0); i++) {
        const char *known = i < HD_OPTION_COUNT ? options[i].name : kinds[i - HD_OPTION_COUNT].name;
        const size_t distance = hd_spelling_distance(name, known);
        nearest = distance < least ? known : nearest;
        least = HD_MIN(least, distance);
    }
    hd_fail(parser->error, HD_WRONG_CALL, "Unknown %s: %.200s (the nearest is %s)",
            may_be_config ? "config or parameter" : "option", name, nearest);
}

static bool is_valid(int option, const char *value)
{
    static const char *const formats[] = {"cali", "hatchet", "json", "json-split"};
    char *end;
    const double number = strtod(value, &end);
    const bool is_number = !*end && number >= 0 && number < 1e9;
    for (size_t i = 0; option == HD_OPTION_OUTPUT_FORMAT && i < HD_COUNT(formats); i++)
        if (strcmp(value, formats[i]) == 0)
            return true;
    if (option == HD_OPTION_LEVEL)
        return is_number || strcmp(value, "phase") == 0;
    return options[option].type == FLAG     ? truth_of(value) >= 0
           : options[option].type == NUMBER ? is_number
                                            : option != HD_OPTION_OUTPUT_FORMAT;
}

/** `config` has no name if it holds the defaults for all. */
static void take_option(struct parser *parser, struct hd_config *config, const char *name)
{
    const int option = find_option(name);
    if (option < 0 && !is_declined(name))
        tell_unknown(parser, name, !config->name);
    const char *value = take_value(parser, name);
    if (option >= 0 && !is_valid(option, value))
        hd_fail(parser->error, HD_WRONG_CALL, "Invalid value \"%.200s\" for %s", value, name);
    if (option >= 0 && (!config->name || options[option].configs >> config->kind & 1)) {
        config->values[option] = value;
        config->turns[option] = ++parser->turn;
    } else if (truth_of(value) != 0) {
        decline(parser->configs, name);
    }
}

static void close_list(struct parser *parser, const char *name)
{
    if (!take(parser, ")"))
        hd_fail(parser->error, HD_WRONG_CALL, "Expected ')' after the options of %s", name);
}

static bool goes_on(struct parser *parser)
{
    return parser->error->kind == HD_OK && take(parser, ",");
}

static void take_metadata(struct parser *parser)
{
    do {
        const char *key = take_word(parser);
        if (strcmp(key, "file") == 0)
            decline(parser->configs, "metadata(file)");
        HD_PUSH(parser->configs->metadata, (struct hd_config_pair){key, take_value(parser, key)});
    } while (goes_on(parser));
    close_list(parser, "metadata");
}

static void take_config(struct parser *parser, struct hd_config config)
{
    if (take(parser, "(") && !take(parser, ")")) {
        do {
            const char *name = take_word(parser);
            if (strcmp(name, "metadata") == 0 && take(parser, "("))
                take_metadata(parser);
            else if (*name)
                take_option(parser, &config, name);
        } while (goes_on(parser));
        close_list(parser, config.name);
    }
    HD_PUSH(parser->configs->all, config);
}

static void take_item(struct parser *parser, struct hd_config *shared)
{
    const char *name = take_word(parser);
    for (size_t i = 0; i < HD_COUNT(kinds); i++) {
        if (strcmp(name, kinds[i].name) == 0) {
            take_config(parser, (struct hd_config){kinds[i].name, .kind = kinds[i].kind});
            return;
        }
    }
    if (strcmp(name, "metadata") == 0 && take(parser, "(")) {
        take_metadata(parser);
    } else if (strcmp(name, "load") == 0 && take(parser, "(")) {
        take_enclosed(parser, name);
        decline(parser->configs, name);
    } else if (*name) {
        take_option(parser, shared, name);
    }
}

static void fill_in(struct hd_config *config, int option, const char *value, uint64_t turn)
{
    if (value && !config->values[option] && options[option].configs >> config->kind & 1) {
        config->values[option] = value;
        config->turns[option] = turn;
    }
}

static void take_string(struct parser *parser)
{
    struct hd_configs *configs = parser->configs;
    struct hd_config shared = {0};
    const size_t first = configs->all.count;
    do
        take_item(parser, &shared);
    while (goes_on(parser));
    if (hd_trimmed(parser->rest).size)
        hd_fail(parser->error, HD_WRONG_CALL, "Expected ',' before \"%.*s\"",
                (int)HD_MIN(parser->rest.size, 200), parser->rest.data);
    for (int option = 0; option < HD_OPTION_COUNT; option++) {
        bool is_used = false;
        for (size_t i = first; i < configs->all.count; i++) {
            fill_in(&configs->all.at[i], option, shared.values[option],
                    SHARED_TURN + shared.turns[option]);
            is_used |= options[option].configs >> configs->all.at[i].kind & 1;
        }
        if (shared.values[option] && truth_of(shared.values[option]) != 0 && !is_used)
            decline(configs, options[option].name);
    }
}

/** Those for one config win over those for all. */
static void take_defaults(struct hd_configs *configs, struct hd_bytes rest, bool for_all)
{
    while (rest.size) {
        const struct hd_bytes name = hd_take_until(&rest, *HD_CALIPER_SEPARATOR);
        const int option = find_option(keep(configs, hd_take_until(&rest, *HD_CALIPER_SEPARATOR)));
        const char *value = keep(configs, hd_take_until(&rest, *HD_CALIPER_SEPARATOR));
        HD_EACH(config, configs->all)
            if (option >= 0 && is_valid(option, value) &&
                (for_all ? !name.size : hd_is(name, config->name)))
                fill_in(config, option, value, (for_all ? 2 : 1) * DEFAULT_TURN - rest.size);
    }
}

bool hd_parse_configs(struct hd_configs *configs, const char *text, const char *defaults,
                      struct hd_error *error)
{
    struct parser parser = {configs, .error = error};
    for (struct hd_bytes rest = hd_bytes_of(text); rest.size && error->kind == HD_OK;) {
        parser.rest = hd_take_until(&rest, *HD_CALIPER_SEPARATOR);
        take_string(&parser);
    }
    hd_buffer_deinit(&parser.word);
    take_defaults(configs, hd_bytes_of(defaults), false);
    take_defaults(configs, hd_bytes_of(defaults), true);
    if (error->kind != HD_OK)
        configs->all.count = configs->declined.count = 0;
    return error->kind == HD_OK && hd_check_memory(error);
}
