cmake_minimum_required(VERSION 3.16)
project(heddle VERSION 0.1.0 DESCRIPTION "A profiler and tracer for parallel programs" LANGUAGES C ASM)

option(HEDDLE_BUILD_TESTS "Build the tests and fuzz targets (needs cmocka and Python 3)" OFF)
option(HEDDLE_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)
set(HEDDLE_SANITIZE "" CACHE STRING "Sanitizers for all but the probes, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    message(FATAL_ERROR "heddle runs on Linux, on x86-64 and AArch64")
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

# The build tree is laid out as an installed one, since the program finds its probes from its own place.
file(RELATIVE_PATH HEDDLE_LIBRARIES_FROM_PROGRAM "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(HEDDLE_PROGRAM_FOLDER "${PROJECT_BINARY_DIR}/bin")
get_filename_component(HEDDLE_LIBRARY_FOLDER "${HEDDLE_PROGRAM_FOLDER}/${HEDDLE_LIBRARIES_FROM_PROGRAM}" ABSOLUTE)

# Many Xeons decode a loop anew each time if one of its jumps crosses a 32-byte boundary.
include(CheckCCompilerFlag)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries HEDDLE_CAN_ALIGN_JUMPS)
endif()

# How all of heddle's own code is compiled.
function(heddle_own_code target)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-std=gnu17 -Wall -Wextra -Wshadow
        -Wstrict-prototypes -Wmissing-prototypes -Wformat-security -Wvla -Wundef>)
    if(HEDDLE_CAN_ALIGN_JUMPS)
        target_compile_options(${target} PRIVATE -Wa,-mbranches-within-32B-boundaries)
    endif()
    if(HEDDLE_WARNINGS_AS_ERRORS)
        target_compile_options(${target} PRIVATE -Werror)
    endif()
endfunction()

add_subdirectory(src)
add_subdirectory(src/probe)
add_subdirectory(examples)
add_subdirectory(bench)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(HEDDLE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
