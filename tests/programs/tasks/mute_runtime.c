// Stands in for a runtime that never looks for a tool, as NVHPC's does not without -mp=ompt.
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    body(data);
}
void omp_set_dynamic(int is_dynamic) {}
int omp_get_num_threads(void) { return 1; }
int omp_get_thread_num(void) { return 0; }
