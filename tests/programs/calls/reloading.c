// reloading PLUGIN: loads it at seven addresses, and calls it at the last. Then, after exec, again.
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void called_back(void) { __asm__ volatile(""); }

int main(int argc, char **argv)
{
    for (int load = 1; load <= 7; load++) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        void (*entry)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(plugin, "alpha_entry");
        if (load == 7)
            entry(called_back);
        dlclose(plugin);
        if (mmap((void *)((uintptr_t)entry & -4096), 4096, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            return 1;
    }
    return argc == 2 ? execl(argv[0], argv[0], argv[1], "again", NULL) : 0;
}
