// A function with an ifunc resolver, which has hooks too, and runs before any library is ready.
static int plain(int number) { return number + 1; }

static int (*choose(void))(int) { return plain; }

static int chosen(int number) __attribute__((ifunc("choose")));
int (*volatile increase)(int) = chosen;

#ifndef LIBRARY
int main(void) { return increase(-1); }
#endif
