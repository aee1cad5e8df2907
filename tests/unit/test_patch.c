// Random functions are patched and run: they must compute the same, and call a hook at each end.
#include "../made_up_binary.h"
#include "testing.h"

#include <sys/mman.h>

enum {
    FUNCTIONS = 5,
    MOST_STEPS = 18,
    STUBS_AT = 0x2000,
    HOOKS_AT = 0x8000,
    COUNTS_AT = HOOKS_AT + 64,
    IMAGE = 0x9000
};

struct function {
    uint8_t code[128];
    size_t size;
};

static void put(struct function *function, const char *bytes, size_t size)
{
    memcpy(function->code + function->size, bytes, size);
    function->size += size;
}

#define PUT(function, text) put(function, text, sizeof(text) - 1)

/** It goes only forward, and only to earlier functions, so it ends. Flags stay live across all. */
static void make_function(struct function *function, uint64_t *random, const uint64_t *starts,
                          size_t index)
{
    static const char *const plain[] = {"\x90",
                                        "\x97",
                                        "\xff\xc0",
                                        "\x11\xf8",
                                        "\xf5",
                                        "\x48\xff\xc7",
                                        "\xc1\xc0\x03",
                                        "\x8d\x44\x78\x05",
                                        "\x35\x11\x22\x33\x44"};
    size_t places[MOST_STEPS + 1], branches[MOST_STEPS] = {0};
    const size_t steps = 1 + random_below(random, MOST_STEPS);
    for (size_t i = 0; i < steps; i++) {
        const size_t kind = random_below(random, 16);
        places[i] = function->size;
        if (kind < HD_COUNT(plain)) {
            put(function, plain[kind], strlen(plain[kind]));
        } else if (kind < 13) {
            put(function, kind == 12 ? "\xeb" : kind == 11 ? "\x72" : "\x73", 2);
            branches[i] = i + 1 + random_below(random, steps - i);
        } else if (kind == 13 || !index) {
            PUT(function, "\xc3");
        } else {
            const uint32_t distance =
                starts[random_below(random, index)] - (starts[index] + function->size + 5);
            put(function, kind == 14 ? "\xe8" : "\xe9", 1);
            put(function, (const char *)&distance, sizeof distance);
        }
    }
    places[steps] = function->size;
    PUT(function, "\xc3");
    for (size_t i = 0; i < steps; i++)
        if (branches[i])
            function->code[places[i] + 1] = places[branches[i]] - places[i + 1];
    for (size_t padding = random_below(random, 3) * random_below(random, 5); padding; padding--)
        PUT(function, "\x90");
}

static void apply(const struct hd_patch_order *order, uint8_t *image)
{
    // Each counts without touching the flags: push %rax; load; lea 1(%rax); store; pop; ret $144.
    static const char hook[] = "\x50\x8b\x05\x39\0\0\0\x8d\x40\x01\x89\x05\x30\0\0\0\x58\xc2\x90";
    assert_true(order->stubs_size <= HOOKS_AT - STUBS_AT);
    memcpy(image + STUBS_AT, hd_order_stubs(order), order->stubs_size);
    for (uint32_t i = 0, distance; i < order->fixup_count; i++) {
        memcpy(&distance, image + STUBS_AT + hd_order_fixups(order)[i], sizeof distance);
        distance -= STUBS_AT;
        memcpy(image + STUBS_AT + hd_order_fixups(order)[i], &distance, sizeof distance);
    }
    for (uint32_t at = order->addresses_at; at < order->stubs_size; at += 8)
        *(uint64_t *)(image + STUBS_AT + at) += (uintptr_t)image;
    memcpy(image + HOOKS_AT, hook, sizeof hook);
    memcpy(image + HOOKS_AT + 32, hook, sizeof hook);
    *(struct hd_stub_hooks *)(image + STUBS_AT) =
        (struct hd_stub_hooks){(uintptr_t)image + HOOKS_AT, (uintptr_t)image + HOOKS_AT + 32};
    for (uint32_t i = 0; i < order->door_count; i++)
        hd_write_door(image + hd_order_doors(order)[i].address, &hd_order_doors(order)[i],
                      STUBS_AT);
}

static uint32_t run(const uint8_t *function, uint32_t argument)
{
    uint32_t result = argument * 7;
#ifdef __x86_64__
    __asm__ volatile(
        "lea -128(%%rsp), %%rsp; bt $0, %%edi; call *%2; lea 128(%%rsp), %%rsp; adc %%edi, %%eax"
        : "+a"(result), "+D"(argument)
        : "S"(function)
        : "cc", "memory");
#endif
    return function ? result : 0;
}

struct tally {
    size_t functions, patched, bounded;
};

static void try_seed(uint64_t seed, uint8_t *plain, uint8_t *image, struct tally *tally)
{
    HD_AUTO_BUFFER struct hd_buffer data = {0};
    uint64_t starts[FUNCTIONS + 1] = {MADE_UP_CODE};
    for (size_t i = 0; i < FUNCTIONS; i++) {
        struct function function = {0};
        make_function(&function, &seed, starts, i);
        HD_PUSH(data, (uint8_t)(function.size - 1));
        hd_buffer_append(&data, function.code, function.size);
        memcpy(plain + starts[i], function.code, function.size);
        starts[i + 1] = starts[i] + function.size;
        tally->functions += made_up_wish(NULL, starts[i], NULL) == HD_WISH_TRACED;
    }
    struct made_up_plan plan;
    plan_made_up_binary(&plan, data.at, data.count);
    assert_true(doors_are_sound(&plan));
    memcpy(image, plain, STUBS_AT);
    if (plan.stubs.order)
        apply(plan.stubs.order, image);
    uint32_t *entries = (uint32_t *)(image + COUNTS_AT), *exits = entries + 8;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        const struct hd_patched_function *patched = hd_patched_function(&plan.stubs, starts[i]);
        tally->patched += patched != NULL;
        tally->bounded += patched && patched->has_unseen_exit;
        for (uint32_t argument = 0xfffffffc; argument != 4; argument++) {
            *entries = *exits = 0;
            assert_int_equal(run(image + starts[i], argument), run(plain + starts[i], argument));
            assert_true(*entries >= (patched != NULL));
            assert_true(*exits >= (patched && !patched->has_unseen_exit));
            assert_true(i || *entries == (patched != NULL)); // The first calls no other.
        }
    }
    made_up_plan_deinit(&plan);
}

TEST(patched_functions_compute_the_same)
{
    if (!hd_can_decode())
        skip();
    uint8_t *images = mmap(NULL, 2 * (size_t)IMAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(images, MAP_FAILED);
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= 3000; seed++)
        try_seed(seed, images, images + IMAGE, &tally);
    print_message("%zu of %zu functions were patched, %zu with a bound\n", tally.patched,
                  tally.functions, tally.bounded);
    assert_true(tally.patched > tally.functions / 2 && tally.bounded < tally.patched * 3 / 4);
    munmap(images, 2 * (size_t)IMAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(patched_functions_compute_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
