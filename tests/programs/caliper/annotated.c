// A user of Caliper's C API. The first argument names what it does.
#define _GNU_SOURCE
#include <caliper/cali-manager.h>
#include <caliper/cali.h>
#include <caliper/cali_datatracker.h>

#include "../hazards/hazard.h"

static void work(const char *name, double milliseconds)
{
    CALI_MARK_BEGIN(name);
    burn(milliseconds);
    CALI_MARK_END(name);
}

static void solver(void)
{
    cali_set_global_int_byname("problem.size", 64);
    CALI_MARK_BEGIN("main");
    CALI_MARK_PHASE_BEGIN("setup");
    work("café, a=b", 2);
    CALI_MARK_PHASE_END("setup");
    CALI_MARK_LOOP_BEGIN(steps, "steps");
    for (int step = 0; step < 4; step++) {
        CALI_MARK_ITERATION_BEGIN(steps, step);
        work("matvec", 10);
        work("dot", 1);
        CALI_MARK_ITERATION_END(steps);
    }
    CALI_MARK_LOOP_END(steps);
    CALI_MARK_END("main");
}

static void resources(void)
{
    CALI_MARK_BEGIN("grow");
    char *volatile block = calloc(8, 1000000);
    CALI_MARK_BEGIN("save");
    CHECK(write(open("saved", O_WRONLY | O_CREAT, 0600), block, 1234) == 1234);
    CALI_MARK_END("save");
    free(block);
    CALI_MARK_END("grow");
}

static void crossed(void)
{
    CALI_MARK_BEGIN("a");
    CALI_MARK_BEGIN("b");
    CALI_MARK_END("a");
    for (int i = 0; i < 3; i++)
        work("later", 0);
}

static void attributes(void)
{
    const cali_id_t level = cali_create_attribute("level", CALI_TYPE_INT, CALI_ATTR_NESTED);
    CHECK(cali_find_attribute("level") == level && cali_find_attribute("none") == CALI_INV_ID);
    CHECK(!strcmp(cali_attribute_name(level), "level"));
    cali_begin_string_byname("mesh", "coarse");
    cali_begin_int(level, 7);
    cali_begin_string_byname("mesh", "fine");
    work("smooth", 0);
    cali_end_byname("mesh");
    work("smooth", 0);
    work("smooth", 0);
    CHECK(cali_variant_to_int(cali_get(level), NULL) == 7);
    CHECK(!strcmp(cali_get_current_region_or("none"), "7"));
    cali_end(level);
    CHECK(!strcmp(cali_get_current_region_or("none"), "none"));
}

static void declined(void)
{
    for (int i = 0; i < 3; i++) {
        work("step", 0);
        cali_datatracker_track(&i, "i", sizeof i);
    }
}

static volatile sig_atomic_t children_ended;
static void count_child(int number) { children_ended += number == SIGCHLD; }

static void childless(void)
{
    signal(SIGCHLD, count_child);
    errno = EDOM;
    CALI_MARK_BEGIN("main");
    CHECK(errno == EDOM);
    CHECK(waitpid(-1, NULL, __WALL) < 0 && errno == ECHILD && !children_ended);
    CALI_MARK_END("main");
}

static void managed(const char *configs)
{
    cali_ConfigManager manager;
    cali_ConfigManager_new(&manager);
    cali_ConfigManager_set_default_parameter(&manager, "output", "stdout");
    cali_ConfigManager_add(&manager, configs);
    if (cali_ConfigManager_error(&manager)) {
        cali_SHROUD_array message;
        cali_ConfigManager_error_msg_bufferify(&manager, &message);
        printf("%.*s\n", (int)message.elem_len, message.addr.ccharp);
        cali_SHROUD_memory_destructor(&message.cxx);
    }
    work("before", 0);
    for (int i = 0; i < 2; i++) {
        cali_ConfigManager_start(&manager);
        work("measured", 1);
        cali_ConfigManager_stop(&manager);
        work("between", 1);
    }
    cali_ConfigManager_flush(&manager);
    cali_ConfigManager_delete(&manager);
    puts("flushed");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"solver", solver},         {"resources", resources}, {"crossed", crossed},
                 {"attributes", attributes}, {"declined", declined},   {"childless", childless}};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name))
            modes[i].run();
    if (argc == 3)
        managed(argv[2]);
    return 0;
}
