// A ConfigManager is its configs, and the ranges of time for which it was started. The heddle
// program reads the first, and reports on the second.
#include "probe/caliper/caliper.h"
#include "wire/hosting.h"

enum { LONGEST_TEXT = 16 << 10, LONGEST_RANGES = 96 << 10, NUMBER = 21 };

struct manager {
    bool is_started;
    size_t ranges_size;
    char error[HD_LONGEST_REPLY], configs[LONGEST_TEXT], defaults[LONGEST_TEXT],
        ranges[LONGEST_RANGES];
};

cali_ConfigManager *cali_ConfigManager_new(cali_ConfigManager *manager)
{
    HD_KEEP_ERRNO;
    *manager = (cali_ConfigManager){hd_map_memory(sizeof(struct manager)), 0};
    return manager;
}

void cali_ConfigManager_delete(cali_ConfigManager *manager)
{
    HD_KEEP_ERRNO;
    if (manager->addr)
        syscall(SYS_munmap, manager->addr, sizeof(struct manager));
    manager->addr = NULL;
}

/** All of the parts, or none. */
static void append(struct manager *self, char *text, const char *const *parts, size_t count)
{
    size_t size = strlen(text), needed = size + count;
    for (size_t i = 0; i < count; i++)
        needed += parts[i] ? strlen(parts[i]) : 0;
    static const char too_long[] = "The configs are longer than 16 KiB";
    if (needed >= LONGEST_TEXT)
        memcpy(self->error, too_long, sizeof too_long);
    for (size_t i = 0; i < count && needed < LONGEST_TEXT; i++) {
        size = stpcpy(text + size, parts[i] ? parts[i] : "") - text;
        text[size++] = *HD_CALIPER_SEPARATOR;
    }
}

void cali_ConfigManager_set_default_parameter_for_config(cali_ConfigManager *manager,
                                                         const char *config, const char *key,
                                                         const char *value)
{
    struct manager *self = manager->addr;
    if (self)
        append(self, self->defaults, (const char *[]){config, key, value}, 3);
}

void cali_ConfigManager_set_default_parameter(cali_ConfigManager *manager, const char *key,
                                              const char *value)
{
    cali_ConfigManager_set_default_parameter_for_config(manager, "", key, value);
}

void hd_cali_check(const char *configs, char *reply)
{
    *reply = '\0';
    if (configs && *configs)
        heddle_probe_run_heddle((const char *[]){HD_CALIPER_CHECK_COMMAND, configs, NULL}, reply);
}

void cali_ConfigManager_add(cali_ConfigManager *manager, const char *configs)
{
    struct manager *self = manager->addr;
    if (!self || !configs || !*configs)
        return;
    char fault[HD_LONGEST_REPLY];
    hd_cali_check(configs, fault);
    if (*fault)
        memcpy(self->error, fault, sizeof fault);
    else
        append(self, self->configs, &configs, 1);
}

bool cali_ConfigManager_error(cali_ConfigManager *manager)
{
    return manager->addr && *((struct manager *)manager->addr)->error;
}

void cali_ConfigManager_error_msg_bufferify(cali_ConfigManager *manager, cali_SHROUD_array *message)
{
    const char *text = manager->addr ? ((struct manager *)manager->addr)->error : "";
    const struct hd_cali_text *copy = hd_cali_keep(text, strlen(text), HD_CALI_KEEP_NAME);
    *message = (cali_SHROUD_array){
        .addr.ccharp = copy ? copy->at : text, .elem_len = strlen(text), .size = 1};
}

void cali_SHROUD_memory_destructor(HD_UNUSED cali_SHROUD_capsule_data *capsule) {}

static const char *hosted_run(void)
{
    const struct hd_control *control = heddle_probe_control();
    return control && *control->run_folder ? control->run_folder : NULL;
}

/** Adds the present time to the ranges. */
static bool add_moment(struct manager *self)
{
    const int64_t time = hosted_run() ? heddle_probe_cut() : -1;
    char room[HD_CALI_SPELLING];
    if (time >= 0)
        self->ranges_size = stpcpy(stpcpy(self->ranges + self->ranges_size,
                                          hd_cali_spell(cali_make_variant_from_int64(time), room)),
                                   " ") -
                            self->ranges;
    return time >= 0;
}

void cali_ConfigManager_start(cali_ConfigManager *manager)
{
    struct manager *self = manager->addr;
    if (!self || !*self->configs || self->is_started)
        return;
    const bool is_first = !heddle_probe_control();
    hd_cali_start(self->configs, self->defaults);
    if (is_first && hosted_run()) // The regions that were open have just been begun again.
        self->ranges_size = stpcpy(self->ranges, "0 ") - self->ranges;
    self->is_started = is_first ? hosted_run() != NULL : add_moment(self);
}

void cali_ConfigManager_stop(cali_ConfigManager *manager)
{
    struct manager *self = manager->addr;
    if (self && self->is_started && self->ranges_size + (size_t)4 * NUMBER > sizeof self->ranges)
        HD_CALI_DECLINE("after some 4,000 stops of a ConfigManager, further ones are");
    else if (self && self->is_started)
        self->is_started = !add_moment(self);
}

void cali_ConfigManager_flush(cali_ConfigManager *manager)
{
    static uint64_t flushes;
    struct manager *self = manager->addr;
    if (!self || !self->ranges_size || !hosted_run())
        return;
    const size_t size = self->ranges_size;
    if (!self->is_started || add_moment(self)) {
        char number[HD_CALI_SPELLING], reply[HD_LONGEST_REPLY];
        heddle_probe_flush_stdout();
        heddle_probe_run_heddle(
            (const char *[]){
                HD_CALIPER_FLUSH_COMMAND, self->configs, self->defaults, hosted_run(),
                hd_cali_spell(cali_make_variant_from_uint(HD_INCREASE(flushes, 1)), number),
                self->ranges, NULL},
            reply);
    }
    self->ranges[self->ranges_size = size] = '\0';
}
