heddle_require(CMOCKA cmocka.h cmocka libcmocka-dev)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    heddle_own_code(${name})
    target_link_libraries(${name} PRIVATE heddle_core heddle_dependency::CMOCKA)
    add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# Both sides of the rings are compiled again for ThreadSanitizer, whose older versions cannot cope
# with the address randomisation of newer kernels.
if(NOT HEDDLE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    get_target_property(writing heddle_static SOURCES)
    list(TRANSFORM writing PREPEND ../src/probe/)
    file(GLOB reading ../src/collect/ring*.c ../src/collect/drain*.c)
    add_executable(test_races races/test_races.c ${writing} ${reading}
        ../src/collect/collector.c ../src/collect/events.c ../src/collect/stalls.c)
    heddle_own_code(test_races)
    target_include_directories(test_races PRIVATE ../include)
    target_compile_definitions(test_races PRIVATE HD_WRITES_PORTABLY HD_PROGRAM_FROM_LIBRARIES="")
    target_compile_options(test_races PRIVATE -fsanitize=thread -O1 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_options(test_races PRIVATE -fsanitize=thread LINKER:--wrap=shmat,--wrap=syscall)
    target_link_libraries(test_races PRIVATE heddle_core heddle_dependency::CMOCKA)
    add_test(NAME races/test_races COMMAND setarch -R $<TARGET_FILE:test_races>)
endif()

file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
if(CMAKE_CROSSCOMPILING)
    set(end_to_end_tests e2e/emulated.py)
endif()
foreach(script ${end_to_end_tests})
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME e2e/${name} COMMAND "${Python3_EXECUTABLE}" -B -m unittest ${name}
             WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/e2e")
    set_tests_properties(e2e/${name} PROPERTIES ENVIRONMENT "HEDDLE_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 600)
    if(name MATCHES "chaos|damage") # For `make test-thorough`.
        set_tests_properties(e2e/${name} PROPERTIES TIMEOUT 1800)
    elseif(name MATCHES "sampling|regions|faults|report|names|launch|_times|openmp|pictures") # They measure time.
        set_tests_properties(e2e/${name} PROPERTIES RUN_SERIAL ON)
    elseif(name MATCHES "control_flow|test_hazards|timeline|task_graphs|julia|calls|viewer|patching") # The longest start first.
        set_tests_properties(e2e/${name} PROPERTIES COST 60)
    endif()
endforeach()

# libFuzzer comes with clang. As tests, the targets get a short seeded pass.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND HEDDLE_SANITIZE MATCHES "address")
    target_compile_options(heddle_core PRIVATE -fsanitize=fuzzer-no-link)
    file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
    foreach(source ${fuzz_targets})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        heddle_own_code(${name})
        target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
        target_link_libraries(${name} PRIVATE heddle_core)
        add_test(NAME fuzz/${name} COMMAND ${name} -seed=1 -max_total_time=3 -timeout=20 -max_len=2048
                 -len_control=0)
    endforeach()
endif()
