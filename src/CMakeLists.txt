# Everything outside the user's process: a library, which the tests link too, and the program.

set(folders base unwind store symbols stacks collect collect/mpi collect/tasking analyze render export export/sql)
list(TRANSFORM folders APPEND "/*.c")
file(GLOB sources CONFIGURE_DEPENDS ${folders})

# An optional library is used by one file, which has a stand-in.
list(FILTER sources EXCLUDE REGEX "_(libiberty|lzma|sqlite|none)\\.c$")
add_library(heddle_core STATIC ${sources})
function(heddle_choose_source dependency stem variant)
    if(TARGET heddle_dependency::${dependency})
        target_sources(heddle_core PRIVATE ${stem}_${variant}.c)
        target_link_libraries(heddle_core PRIVATE heddle_dependency::${dependency})
    else()
        target_sources(heddle_core PRIVATE ${stem}_none.c)
    endif()
endfunction()
heddle_choose_source(LIBIBERTY symbols/demangle libiberty)
heddle_choose_source(LZMA symbols/mini_debug_info lzma)
heddle_choose_source(SQLITE export/sql/database sqlite)

heddle_own_code(heddle_core)
target_compile_definitions(heddle_core PUBLIC HD_VERSION="${PROJECT_VERSION}"
    PRIVATE HD_LIBRARIES_FROM_PROGRAM="${HEDDLE_LIBRARIES_FROM_PROGRAM}")
target_link_libraries(heddle_core PUBLIC heddle_dependency::DW heddle_dependency::ELF heddle_dependency::ZSTD
    heddle_dependency::ZLIB heddle_dependency::XXHASH Threads::Threads ${CMAKE_DL_LIBS} rt m)
if(HEDDLE_SANITIZE)
    target_compile_options(heddle_core PUBLIC -fsanitize=${HEDDLE_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    target_link_options(heddle_core PUBLIC -fsanitize=${HEDDLE_SANITIZE})
endif()

file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
add_executable(heddle_program ${commands})
heddle_own_code(heddle_program)
target_link_libraries(heddle_program PRIVATE heddle_core)
set_target_properties(heddle_program PROPERTIES OUTPUT_NAME heddle EXPORT_NAME program
    RUNTIME_OUTPUT_DIRECTORY "${HEDDLE_PROGRAM_FOLDER}" INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(heddle_program heddle)
install(TARGETS heddle_program EXPORT heddle)
