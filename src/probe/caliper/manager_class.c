// cali::ConfigManager. It is a shared_ptr that owns nothing, so its state stays for any copies.
#include "probe/caliper/mangling.h"
#include "wire/hosting.h"

#include <stdlib.h>

/** Those of libstdc++. */
struct string {
    char *at;
    size_t size, capacity, unused;
};

struct strings {
    struct string *first, *end, *end_of_room;
};

/** operator new, which the program may have replaced. It will free these. */
void *_Znwm(size_t size) __attribute__((weak));
static void *allocate(size_t size) { return _Znwm ? _Znwm(size) : malloc(size); }

static struct string *make_string(struct string *result, const char *text)
{
    enum { LONGER_THAN_INLINE = 16 };
    const size_t size = strlen(text), capacity = size + LONGER_THAN_INLINE;
    *result = (struct string){memcpy(allocate(capacity + 1), text, size + 1), size, capacity, 0};
    return result;
}

static void make(cali_ConfigManager *self)
{
    cali_ConfigManager_new(self);
    memset((void **)self + 1, 0, sizeof(void *)); // The control block.
}

static bool add(cali_ConfigManager *self, const char *configs)
{
    cali_ConfigManager_add(self, configs);
    return !cali_ConfigManager_error(self);
}

static void make_with(cali_ConfigManager *self, const char *configs)
{
    make(self);
    add(self, configs);
}

static void forget(HD_UNUSED cali_ConfigManager *self) {}
static void load(cali_ConfigManager *self, const char *file)
{
    cali_ConfigManager_add_config_spec(self, file);
}
static void add_option_spec(cali_ConfigManager *self, const char *json)
{
    cali_ConfigManager_add_option_spec(self, json);
}
static void set_default(cali_ConfigManager *self, const char *key, const char *value)
{
    cali_ConfigManager_set_default_parameter(self, key, value);
}
static void set_own_default(cali_ConfigManager *self, const char *config, const char *key,
                            const char *value)
{
    cali_ConfigManager_set_default_parameter_for_config(self, config, key, value);
}
static bool has_error(cali_ConfigManager *self) { return cali_ConfigManager_error(self); }
static void start(cali_ConfigManager *self) { cali_ConfigManager_start(self); }
static void stop(cali_ConfigManager *self) { cali_ConfigManager_stop(self); }
static void flush(cali_ConfigManager *self) { cali_ConfigManager_flush(self); }

static struct string *tell_error(struct string *result, cali_ConfigManager *self)
{
    cali_SHROUD_array message;
    cali_ConfigManager_error_msg_bufferify(self, &message);
    return make_string(result, message.addr.ccharp);
}

static struct string *check_text(struct string *result, const char *configs)
{
    char fault[HD_LONGEST_REPLY];
    hd_cali_check(configs, fault);
    return make_string(result, fault);
}

static struct string *check(struct string *result, HD_UNUSED void *self, const char *configs)
{
    return check_text(result, configs);
}
static struct string *describe(struct string *result, HD_UNUSED void *self, const char *config)
{
    return make_string(result, config);
}

static struct strings *list_configs(struct strings *result)
{
    static const char *const names[] = {"event-trace",
                                        "hatchet-region-profile",
                                        "hatchet-sample-profile",
                                        "loop-report",
                                        "mpi-report",
                                        "runtime-profile",
                                        "runtime-report",
                                        "sample-profile",
                                        "sample-report",
                                        "spot"};
    enum { COUNT = sizeof names / sizeof *names };
    struct string *strings = allocate(COUNT * sizeof *strings);
    for (int i = 0; i < COUNT; i++)
        make_string(&strings[i], names[i]);
    *result = (struct strings){strings, strings + COUNT, strings + COUNT};
    return result;
}

#define MANAGER "_ZN4cali13ConfigManager"
#define CONST_MANAGER "_ZNK4cali13ConfigManager"
HD_CXX_CONSTRUCTOR(make, MANAGER, "v");
HD_CXX_CONSTRUCTOR(make_with, MANAGER, "PKc");
HD_CXX_DESTRUCTOR(forget, MANAGER);
HD_CXX_NAME(add, MANAGER "3addEPKc");
HD_CXX_NAME(load, MANAGER "4loadEPKc");
HD_CXX_NAME(load, MANAGER "15add_config_specEPKc");
HD_CXX_NAME(add_option_spec, MANAGER "15add_option_specEPKc");
HD_CXX_NAME(set_default, MANAGER "21set_default_parameterEPKcS2_");
HD_CXX_NAME(set_own_default, MANAGER "32set_default_parameter_for_configEPKcS2_S2_");
HD_CXX_NAME(start, MANAGER "5startEv");
HD_CXX_NAME(stop, MANAGER "4stopEv");
HD_CXX_NAME(flush, MANAGER "5flushEv");
HD_CXX_NAME(has_error, CONST_MANAGER "5errorEv");
HD_CXX_RETURNING(tell_error, CONST_MANAGER "9error_msgB5cxx11Ev");
HD_CXX_RETURNING(check, CONST_MANAGER "5checkB5cxx11EPKcb");
HD_CXX_RETURNING(check_text, MANAGER "19check_config_stringB5cxx11EPKcb");
HD_CXX_RETURNING(describe, CONST_MANAGER "26get_documentation_for_specB5cxx11EPKc");
HD_CXX_RETURNING(describe, CONST_MANAGER "24get_description_for_specB5cxx11EPKc");
HD_CXX_RETURNING(list_configs, CONST_MANAGER "22available_config_specsB5cxx11Ev");
HD_CXX_RETURNING(list_configs, MANAGER "17available_configsB5cxx11Ev");
HD_CXX_RETURNING(list_configs, MANAGER "21get_config_docstringsB5cxx11Ev");
