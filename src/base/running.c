#include "base/running.h"

#include "base/bytes.h"
#include "base/file.h"

#include <dirent.h>

struct hd_bytes hd_status_field(int pid, const char *name, struct hd_buffer *text)
{
    HD_AUTO_FREE char *path = hd_format("/proc/%d/status", pid);
    for (struct hd_bytes rest = path && hd_read_file(path, text) ? hd_buffer_bytes(text)
                                                                 : hd_bytes_of("");
         rest.size;) {
        struct hd_bytes line = hd_take_until(&rest, '\n');
        if (hd_take(&line, name) && hd_take(&line, ":"))
            return hd_trimmed(line);
    }
    return hd_bytes_of("");
}

int64_t hd_status_number(int pid, const char *name)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    struct hd_bytes field = hd_status_field(pid, name, &text);
    uint64_t number;
    return hd_take_number(&field, 10, &number) ? (int64_t)number : -1;
}

int64_t hd_user_of(int pid)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    struct hd_bytes field = hd_status_field(pid, "Uid", &text);
    uint64_t real, effective;
    return hd_take_number(&field, 10, &real) && hd_take_number(&field, 10, &effective)
               ? (int64_t)effective
               : -1;
}

char hd_state_of(int tid)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    const struct hd_bytes state = hd_status_field(tid, "State", &text);
    return (char)(state.size ? *state.data : 0);
}

bool hd_has_ended(int tid) { return strchr("ZX", hd_state_of(tid)) != NULL; }

bool hd_is_running(int pid) { return !hd_has_ended(pid) || hd_status_number(pid, "Threads") > 1; }

int64_t hd_ptrace_scope(void)
{
    int64_t scope = 0;
    hd_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
    return scope;
}

hd_id_vector hd_list_threads(int pid)
{
    hd_id_vector threads = {0};
    HD_AUTO_FREE char *path = hd_format("/proc/%d/task", pid);
    DIR *folder = path ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (hd_is_digit(*entry->d_name))
            HD_PUSH(threads, strtoul(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    return threads;
}
