#include "collect/timebase.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "wire/ticks.h"

#include <sys/utsname.h>

#define LONGEST_UNANCHORED (100 * HD_MILLISECOND)
#define RATE_BASELINE (4 * HD_SECOND)

bool hd_cpu_ticks_usable(void)
{
    const char *choice = getenv("HEDDLE_CLOCK");
    if (choice && strcmp(choice, "kernel") == 0)
        return false;
    HD_AUTO_BUFFER struct hd_buffer sources = {0};
    // The kernel withdraws a source that it has seen drift. "tsc-early" is not yet vetted.
    return hd_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                        &sources) &&
           strstr(hd_buffer_text(&sources), HD_CPU_CLOCK_SOURCE " ");
}

uint64_t hd_clock_identity(void)
{
    // Virtual machines that are copies of a running one share its boot id, but not their names.
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    struct utsname host;
    if (!hd_read_file("/proc/sys/kernel/random/boot_id", &text) || !text.count || uname(&host) != 0)
        return 0;
    hd_buffer_print(&text, "%s", host.nodename);
    return XXH3_64bits(text.at, text.count);
}

static int64_t namespace_offset(void)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    char *field = hd_read_file("/proc/self/timens_offsets", &text)
                      ? strstr(hd_buffer_text(&text), "monotonic")
                      : NULL;
    if (!field)
        return 0;
    const int64_t seconds = strtoll(field + strlen("monotonic"), &field, 10);
    return seconds * HD_SECOND + strtoll(field, NULL, 10);
}

/** The tightest of a few tries, since an interrupt may fall between the readings. */
static struct hd_clock_pair read_pair(const struct hd_timebase *timebase)
{
    struct hd_clock_pair best = {0};
    uint64_t best_spread = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        const uint64_t before = hd_ticks(timebase->uses_cpu_ticks);
        const int64_t time = hd_now();
        const uint64_t spread = hd_ticks(timebase->uses_cpu_ticks) - before;
        if (spread < best_spread) {
            best_spread = spread;
            best = (struct hd_clock_pair){
                timebase->uses_cpu_ticks ? before + spread / 2 : (uint64_t)time, time};
        }
    }
    return best;
}

static void anchor(struct hd_timebase *timebase)
{
    const struct hd_clock_pair now = read_pair(timebase);
    if (now.time - timebase->newer.time > RATE_BASELINE) {
        timebase->older = timebase->newer;
        timebase->newer = now;
    }
    if (now.ticks > timebase->older.ticks)
        timebase->scale.rate = (int64_t)(((__int128)(now.time - timebase->older.time) << 32) /
                                         (now.ticks - timebase->older.ticks));
    timebase->scale.anchor = (struct hd_clock_pair){now.ticks, now.time - timebase->origin};
}

void hd_timebase_init(struct hd_timebase *timebase)
{
    *timebase = (struct hd_timebase){.uses_cpu_ticks = hd_cpu_ticks_usable(),
                                     .namespace_offset = namespace_offset()};
    timebase->older = timebase->newer = read_pair(timebase);
}

void hd_timebase_start(struct hd_timebase *timebase)
{
    timebase->origin = hd_now();
    anchor(timebase);
}

struct hd_clock_pair hd_timebase_now(struct hd_timebase *timebase)
{
    // Early on the rate rests on a short baseline, and is trusted only as far again.
    const int64_t baseline = timebase->scale.anchor.time + timebase->origin - timebase->older.time;
    if (hd_now() - timebase->origin - timebase->scale.anchor.time >
        HD_MIN(baseline, LONGEST_UNANCHORED))
        anchor(timebase);
    const uint64_t ticks = hd_ticks(timebase->uses_cpu_ticks);
    return (struct hd_clock_pair){ticks, hd_time_of(&timebase->scale, ticks)};
}
