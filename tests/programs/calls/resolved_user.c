extern int (*volatile increase)(int);

int main(void) { return increase(-1); }
