add_executable(make_job EXCLUDE_FROM_ALL make_job.c)
heddle_own_code(make_job)
target_link_libraries(make_job PRIVATE heddle_core)

add_executable(make_trace EXCLUDE_FROM_ALL make_trace.c)
heddle_own_code(make_trace)
