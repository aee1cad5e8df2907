// The two binary interfaces that we know, and the questions that are put to the library itself.
#include "probe/loaded/objects.h"
#include "probe/mpi/mpi.h"

enum { VERSION_ROOM = 64 << 10, LONGEST_VERSION = 120 };

enum hd_mpi_state hd_mpi_state;
struct hd_mpi_abi hd_mpi_abi;
struct hd_control *hd_mpi_control;

static bool has_unseen_handlers;

static const struct hd_mpi_abi mpich = {.handle_mask = UINT32_MAX,
                                        .handle_size = 4,
                                        .status_size = 5,
                                        .source_offset = 2,
                                        .tag_offset = 3,
                                        .error_offset = 4,
                                        .any_source = -2,
                                        .truncated = 14,
                                        .error_in_status = 17,
                                        .still_pending = 18,
                                        .ignored_status = 1,
                                        .in_place = UINTPTR_MAX,
                                        .world = 0x44000000,
                                        .self = 0x44000001,
                                        .null_communicator = 0x04000000,
                                        .null_request = 0x2c000000,
                                        .null_type = 0x0c000000};

/** Its handles are addresses, of which those in the program's own file are the valid ones. */
static struct hd_mpi_abi open_mpi(void)
{
    return (struct hd_mpi_abi){.handle_mask = UINT64_MAX,
                               .handle_size = 8,
                               .status_size = 6,
                               .source_offset = 0,
                               .tag_offset = 1,
                               .error_offset = 2,
                               .any_source = -1,
                               .truncated = 15,
                               .error_in_status = 18,
                               .still_pending = 19,
                               .codes_are_classes = true,
                               .ignored_status = 0,
                               .in_place = 1,
                               .world = hd_first_definition("ompi_mpi_comm_world"),
                               .self = hd_first_definition("ompi_mpi_comm_self"),
                               .null_communicator = hd_first_definition("ompi_mpi_comm_null"),
                               .null_request = hd_first_definition("ompi_request_null"),
                               .null_type = hd_first_definition("ompi_mpi_datatype_null")};
}

static bool has_all_that_we_ask(void)
{
    static const uint16_t asked[] = {
        HD_ID_OF_Comm_rank,       HD_ID_OF_Comm_size,        HD_ID_OF_Comm_group,
        HD_ID_OF_Comm_test_inter, HD_ID_OF_Comm_remote_size, HD_ID_OF_Comm_remote_group,
        HD_ID_OF_Group_size,      HD_ID_OF_Group_free,       HD_ID_OF_Group_translate_ranks,
        HD_ID_OF_Type_size_x,     HD_ID_OF_Test_cancelled,   HD_ID_OF_Error_class};
    for (size_t i = 0; i < sizeof asked / sizeof *asked; i++)
        if (!hd_mpi_originals[asked[i]])
            return false;
    return true;
}

/** Both must agree: a layer that translates between interfaces passes on the version below it. */
static enum hd_mpi_family choose_abi(const char *version)
{
    const bool is_open_mpi = hd_mpi_library.has_open_mpi_symbols &&
                             (strstr(version, "Open MPI") || strstr(version, "Spectrum MPI"));
    const bool is_mpich =
        hd_mpi_library.has_mpich_symbols &&
        (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"));
    if (is_open_mpi == is_mpich || !has_all_that_we_ask())
        return HD_UNKNOWN_MPI;
    hd_mpi_abi = is_open_mpi ? open_mpi() : mpich;
    return is_open_mpi ? HD_OPEN_MPI : HD_MPICH;
}

static void announce(const char *text, enum hd_mpi_family family)
{
    struct {
        struct hd_mpi_head head;
        char text[LONGEST_VERSION];
    } event = {.head = {.flag = family}};
    size_t size = 0;
    for (; size < sizeof event.text && text[size] && text[size] != '\n' && text[size] != ',';
         size++)
        event.text[size] = (char)(text[size] == '\t' ? ' ' : text[size]);
    hd_post(HD_EVENT_MPI_BEGIN, &event, sizeof event.head + size);
    const uint64_t own_code = (uintptr_t)announce;
    if (hd_mpi_control && hd_mpi_control->needs_maps &&
        hd_post(HD_EVENT_MAPS, &own_code, sizeof own_code))
        heddle_probe_drain();
}

void hd_examine_mpi(void)
{
    HD_KEEP_ERRNO;
    hd_mpi_control = heddle_probe_control();
    char *room = hd_map_memory(VERSION_ROOM);
    // It may be asked before MPI_Init. A stub, though, may end the program over any question.
    if (room && hd_mpi_library.has_profiling_names &&
        hd_mpi_originals[HD_ID_OF_Get_library_version])
        HD_ASK_MPI(Get_library_version, (hd_word)room, (hd_word) & (int){0});
    const enum hd_mpi_family family = room ? choose_abi(room) : HD_UNKNOWN_MPI;
    const char *slash = strrchr(hd_mpi_library.path, '/');
    announce(room && *room ? room : slash ? slash + 1 : hd_mpi_library.path, family);
    if (room)
        syscall(SYS_munmap, room, VERSION_ROOM);
    HD_INCREASE(hd_freed_mpi_types, 1);
    HD_STORE(hd_mpi_state, family ? HD_MPI_KNOWN : HD_MPI_UNKNOWN);
    if (HD_LOAD(has_unseen_handlers))
        hd_beware_of_unseen_handlers();
}

void hd_beware_of_unseen_handlers(void)
{
    HD_STORE(has_unseen_handlers, true);
    enum hd_mpi_state known = HD_MPI_KNOWN;
    if (__atomic_compare_exchange_n(&hd_mpi_state, &known, HD_MPI_WARY, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST) &&
        hd_mpi_control)
        HD_INCREASE(hd_mpi_control->wary_mpi_processes, 1);
}

bool hd_mpi_has_status(int result)
{
    // A callback may have made the code up, and Open MPI takes a question about that for an error.
    int kind = result;
    return (hd_mpi_abi.codes_are_classes || HD_ASK_MPI(Error_class, result, (hd_word)&kind) == 0) &&
           (kind == hd_mpi_abi.truncated || kind == hd_mpi_abi.error_in_status);
}
