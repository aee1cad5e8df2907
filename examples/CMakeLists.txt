add_executable(heat heat.c)
heddle_own_code(heat)
target_link_libraries(heat PRIVATE heddle Threads::Threads m)
