# What runs in the user's process. It needs libc alone, and is never built with sanitizers: their
# runtimes cannot be brought into a program that has none.

function(heddle_probe target)
    heddle_own_code(${target})
    # Optimised in every build type: the timer probe relies on tail calls to stay out of stacks.
    target_compile_options(${target} PRIVATE -O2 -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt
        -fno-stack-protector) # Hooks may run before a thread has storage of its own.
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
        target_compile_options(${target} PRIVATE -mprfchw) # Older CPUs take it for a no-op.
    endif()
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
        LIBRARY_OUTPUT_DIRECTORY "${HEDDLE_LIBRARY_FOLDER}" ARCHIVE_OUTPUT_DIRECTORY "${HEDDLE_LIBRARY_FOLDER}")
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# -z now keeps lazy binding out of signal handlers.
set(link_options -static-libgcc -pthread LINKER:-z,defs,-z,now,-z,nodelete,--as-needed,--exclude-libs,ALL)
set(slow_path attach.c call_evidence.c calls.c chosen_code.c claim.c questions.c reserve.c waiting.c)
set(core ${slow_path} api.c task_api.c task_events.c post.c fork.c profile_hooks.c helper.c self_start.c)
file(RELATIVE_PATH program_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}/heddle")
set_source_files_properties(helper.c PROPERTIES
    COMPILE_DEFINITIONS HD_PROGRAM_FROM_LIBRARIES="${program_from_libraries}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(APPEND core hooks_x86_64.S)
    set_source_files_properties(${slow_path} PROPERTIES COMPILE_OPTIONS -mno-sse) # See calls.h.
endif()

add_library(heddle SHARED ${core} shared_copy.c sanitizers.c libraries.c fibers.c jumps.c patches.c join.c
    stubs_${CMAKE_SYSTEM_PROCESSOR}.c wrappers_${CMAKE_SYSTEM_PROCESSOR}.S)
heddle_probe(heddle)
# -Bsymbolic-functions: a program with a static copy must not capture our calls to ourselves.
target_link_options(heddle PRIVATE ${link_options} LINKER:-Bsymbolic-functions "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/heddle.map")
target_link_libraries(heddle PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(heddle PROPERTIES SOVERSION 1 LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/heddle.map")

add_library(heddle_static STATIC ${core} static_copy.c)
heddle_probe(heddle_static)
target_compile_definitions(heddle_static PRIVATE HD_EXPORT=)
target_link_libraries(heddle_static INTERFACE -pthread)
set_target_properties(heddle_static PROPERTIES OUTPUT_NAME heddle EXPORT_NAME static)

# A further probe: a folder, and a library that `record` has loaded where it is needed.
# A second argument names a folder to install it in.
function(heddle_module name)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
    add_library(heddle_${name} SHARED ${sources})
    heddle_probe(heddle_${name})
    target_link_options(heddle_${name} PRIVATE ${link_options})
    target_link_libraries(heddle_${name} PRIVATE heddle ${CMAKE_DL_LIBS})
    set_target_properties(heddle_${name} PROPERTIES
        OUTPUT_NAME heddle-${name}
        LIBRARY_OUTPUT_DIRECTORY "${HEDDLE_LIBRARY_FOLDER}/heddle"
        INSTALL_RPATH "$ORIGIN/..")
    add_dependencies(heddle_program heddle_${name})
    install(TARGETS heddle_${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}/heddle/${ARGN}")
endfunction()

heddle_module(timer)
heddle_module(openmp)
heddle_module(mpi)
heddle_module(julia)
heddle_module(resources)
heddle_module(kokkos)
file(GLOB own_code_readers CONFIGURE_DEPENDS ../unwind/*.c loaded/*.c)
add_library(heddle_loaded STATIC ${own_code_readers})
heddle_probe(heddle_loaded)
set_target_properties(heddle_loaded PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
foreach(name mpi julia resources)
    target_link_libraries(heddle_${name} PRIVATE heddle_loaded)
endforeach()

add_library(heddle_early STATIC early/dynamic_symbols.c early/process_start.c)
heddle_probe(heddle_early)
target_compile_options(heddle_early PRIVATE -ffreestanding) # It runs before libc is ready.
set_target_properties(heddle_early PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# The stand-in for Caliper has a folder of its own, where it shadows no real one by accident. As its
# auxiliary, the core probe comes before libc in the search for symbols, as if it were preloaded.
heddle_module(caliper caliper)
target_link_libraries(heddle_caliper PRIVATE heddle_mpi heddle_resources heddle_early)
set_source_files_properties(caliper/withdraw.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(heddle_caliper PRIVATE LINKER:--auxiliary=libheddle.so.1,-Bsymbolic-functions)
set_target_properties(heddle_caliper PROPERTIES OUTPUT_NAME caliper SOVERSION 2
    LIBRARY_OUTPUT_DIRECTORY "${HEDDLE_LIBRARY_FOLDER}/heddle/caliper" INSTALL_RPATH "$ORIGIN/..;$ORIGIN/../..")

heddle_module(swap)
target_link_libraries(heddle_swap PRIVATE heddle_early)
target_compile_options(heddle_swap PRIVATE -ffreestanding)
heddle_module(gomp)
target_link_libraries(heddle_gomp PRIVATE heddle_swap)
set_target_properties(heddle_gomp PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/..")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    set(early_binding "${HEDDLE_LIBRARY_FOLDER}/heddle/early-binding.o")
    add_library(heddle_early_binding OBJECT early_binding_x86_64.S)
    add_dependencies(heddle_timer heddle_early_binding)
    add_custom_command(TARGET heddle_timer POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_OBJECTS:heddle_early_binding> "${early_binding}")
    install(FILES "${early_binding}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/heddle")
endif()

install(TARGETS heddle heddle_static EXPORT heddle)
