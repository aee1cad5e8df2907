// The variables through which the program finds the probes and the collector.
#include "base/file.h"
#include "base/hash.h"
#include "collect/jit_folder.h"
#include "collect/program.h"
#include "wire/control.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

char *hd_find_probes(struct hd_error *error)
{
    HD_AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        hd_fail(error, HD_SYSTEM, "cannot find heddle's own folder: /proc/self/exe: %m");
        return NULL;
    }
    HD_AUTO_FREE char *expected = hd_format("%.*s" HD_LIBRARIES_FROM_PROGRAM,
                                            (int)(hd_base_name(program) - program), program);
    HD_AUTO_FREE char *folder = expected ? realpath(expected, NULL) : NULL;
    static const char *const probes[] = {HD_CORE_PROBE,   HD_TIMER_PROBE, HD_OPENMP_PROBE,
                                         HD_GOMP_PROBE,   HD_MPI_PROBE,   HD_RESOURCES_PROBE,
                                         HD_KOKKOS_PROBE, HD_SWAP_PROBE,  (HD_CALIPER_PROBE)};
    for (size_t i = 0; i < HD_COUNT(probes); i++) {
        HD_AUTO_FREE char *path = folder ? hd_format("%s/%s", folder, probes[i]) : NULL;
        if (!path || access(path, R_OK) != 0) {
            hd_fail(error, HD_SYSTEM, "heddle is not installed whole: %s/%s is missing",
                    folder ? folder : expected, probes[i]);
            return NULL;
        }
    }
    return HD_MOVE(folder);
}

static bool is_link_to(const char *link, const char *target)
{
    char found[PATH_MAX];
    const ssize_t size = readlink(link, found, sizeof found);
    return size == (ssize_t)strlen(target) && memcmp(found, target, size) == 0;
}

/**
 * A second name for the folder, in a place that only this user can write to. It stays there: the
 * program's children may outlive us.
 */
static char *link_with_plain_name(const char *folder, struct hd_error *error)
{
    const char *temporary = getenv("TMPDIR");
    if (!temporary || temporary[0] != '/' || strpbrk(temporary, HD_UNFIT_FOR_PRELOAD))
        temporary = "/tmp";
    HD_AUTO_FREE char *own = hd_format("%s/heddle-%u", temporary, geteuid());
    HD_AUTO_FREE char *link =
        hd_format("%s/%016" PRIx64, own, (uint64_t)XXH3_64bits(folder, strlen(folder)));
    if (!own || !link)
        return NULL;
    struct stat status;
    const bool is_private = (mkdir(own, 0755) == 0 || errno == EEXIST) &&
                            lstat(own, &status) == 0 && S_ISDIR(status.st_mode) &&
                            status.st_uid == geteuid() && !(status.st_mode & 022);
    if (is_private && (symlink(folder, link) == 0 || is_link_to(link, folder)))
        return HD_MOVE(link);
    hd_fail(error, HD_SYSTEM,
            "LD_PRELOAD cannot hold the path '%s', and no link to it can be made in '%s'; set "
            "TMPDIR to a folder of your own",
            folder, own);
    return NULL;
}

/** Frees `value`. */
static bool set_variable(const char *name, char *value)
{
    const bool set = value && setenv(name, value, 1) == 0;
    free(value);
    return set;
}

/** A runtime takes the first tool that accepts, so one of the user's own still comes first. */
static bool offer_openmp_probe(const char *folder, const char *libomp, struct hd_buffer *preload)
{
    const char *theirs = getenv("OMP_TOOL_LIBRARIES");
    hd_buffer_print(preload, ":%s/" HD_GOMP_PROBE, folder);
    return set_variable("OMP_TOOL_LIBRARIES",
                        hd_format("%s%s%s/" HD_OPENMP_PROBE, theirs ? theirs : "",
                                  theirs && *theirs ? ":" : "", folder)) &&
           (!libomp ||
            set_variable(HD_SWAP_VARIABLE, hd_format("%s/" HD_OPENMP_PROBE ":%s", folder, libomp)));
}

/** Kokkos 4 reads the first variable, and older ones the second. One that is set stays the user's.
 */
static bool offer_kokkos_probe(const char *folder)
{
    static const char *const names[] = {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"};
    return getenv(names[0]) || getenv(names[1]) ||
           (set_variable(names[0], hd_format("%s/" HD_KOKKOS_PROBE, folder)) &&
            set_variable(names[1], hd_format("%s/" HD_KOKKOS_PROBE, folder)));
}

bool hd_prepare_environment(const char *probes, const struct hd_record_options *options,
                            const struct hd_message *ready, struct hd_error *error)
{
    HD_AUTO_FREE char *folder = strpbrk(probes, HD_UNFIT_FOR_PRELOAD)
                                    ? link_with_plain_name(probes, error)
                                    : hd_format("%s", probes);
    if (!folder)
        return hd_fail(error, HD_NO_MEMORY, "out of memory");
    HD_AUTO_BUFFER struct hd_buffer preload = {0};
    const char *theirs = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");
    if (theirs && *theirs)
        hd_buffer_print(&preload, "%s:", theirs);
    hd_buffer_print(&preload, "%s/" HD_CORE_PROBE, folder);
    if (ready->sampler == HD_SAMPLER_TIMER)
        hd_buffer_print(&preload, ":%s/" HD_TIMER_PROBE, folder);
    if (options->watches_heap || options->watches_io)
        hd_buffer_print(&preload, ":%s/" HD_RESOURCES_PROBE, folder);
    if (!options->skips_mpi)
        hd_buffer_print(&preload, ":%s/" HD_MPI_PROBE, folder);
    if (options->replaces_caliper)
        hd_buffer_print(&preload, ":%s/" HD_CALIPER_PROBE, folder);
    if (!offer_kokkos_probe(folder) ||
        (!options->skips_openmp && !offer_openmp_probe(folder, options->libomp, &preload)) ||
        (ready->sampler != HD_SAMPLER_NONE && !hd_ask_for_jit_dumps(ready->cookie)))
        return hd_fail(error, HD_NO_MEMORY, "out of memory");
    // For a program whose own __asan_default_options hides the probe's.
    return (set_variable("LD_PRELOAD", hd_format("%s", hd_buffer_text(&preload))) &&
            set_variable("ASAN_OPTIONS",
                         hd_format("%s%sverify_asan_link_order=0", sanitizer ? sanitizer : "",
                                   sanitizer ? ":" : "")) &&
            set_variable(HD_SEGMENT_VARIABLE,
                         hd_format("%d:%" PRIu64, ready->segment, ready->cookie))) ||
           hd_fail(error, HD_NO_MEMORY, "out of memory");
}
