# Everything outside the user's process: a library, which the tests link too, and the program.

set(folders base unwind store symbols stacks patch collect collect/patching collect/mpi collect/resources collect/tasking import
    import/branches import/legion import/otf2 import/pprof import/perf import/json import/trace import/caliper
    analyze render export export/sql export/caliper caliper serve)
list(TRANSFORM folders APPEND "/*.c")
file(GLOB sources CONFIGURE_DEPENDS ${folders})

# An optional library is used only by files that are named after it, and that have a stand-in.
list(FILTER sources EXCLUDE REGEX "_(libiberty|lzma|sqlite|isal|otf2|microhttpd|zydis|none)\\.c$")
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
heddle_choose_source(ISAL import/inflater isal)
heddle_choose_source(ZYDIS patch/instruction zydis)
heddle_choose_source(MICROHTTPD serve/http microhttpd)
file(GLOB attach_sources CONFIGURE_DEPENDS collect/attach/*.c)
if(TARGET heddle_dependency::ZYDIS)
    target_sources(heddle_core PRIVATE ${attach_sources})
else()
    target_sources(heddle_core PRIVATE collect/visit_none.c)
endif()
if(TARGET heddle_dependency::OTF2)
    file(STRINGS "${HEDDLE_OTF2_INCLUDE_DIR}/otf2/OTF2_GeneralDefinitions.h" has_otf2_3
         REGEX "define OTF2_VERSION_MAJOR +3")
    if(NOT has_otf2_3)
        message(WARNING "heddle needs version 3 of libotf2, and is built without OTF2")
    endif()
endif()
if(has_otf2_3)
    file(GLOB otf2_sources CONFIGURE_DEPENDS import/otf2/*_otf2.c export/otf2/*.c)
    target_sources(heddle_core PRIVATE ${otf2_sources})
    target_link_libraries(heddle_core PUBLIC heddle_dependency::OTF2)
else()
    target_sources(heddle_core PRIVATE import/otf2/library_none.c export/otf2_none.c)
endif()

set_source_files_properties(export/flame_graph.c PROPERTIES
    OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/export/flame_graph.js")

# The viewer's files go into the program as they are written.
file(GLOB viewer_files CONFIGURE_DEPENDS ../viewer/*.js ../viewer/*.css ../viewer/*.html)
set(viewer_texts "")
set(viewer_rows "")
foreach(path ${viewer_files})
    get_filename_component(name "${path}" NAME)
    string(MAKE_C_IDENTIFIER "hd_viewer_${name}" symbol)
    string(APPEND viewer_texts "EMBED(${symbol}, \"${path}\")\n")
    string(APPEND viewer_rows "    {\"${name}\", ${symbol}},\n")
endforeach()
configure_file(serve/viewer_files.c.in viewer_files.c @ONLY)
target_sources(heddle_core PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/viewer_files.c")
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/viewer_files.c" PROPERTIES
    OBJECT_DEPENDS "${viewer_files}")

heddle_own_code(heddle_core)
target_compile_definitions(heddle_core PUBLIC HD_VERSION="${PROJECT_VERSION}"
    PRIVATE HD_LIBRARIES_FROM_PROGRAM="${HEDDLE_LIBRARIES_FROM_PROGRAM}")
target_link_libraries(heddle_core PUBLIC heddle_dependency::DW heddle_dependency::ELF heddle_dependency::ZSTD
    heddle_dependency::ZLIB heddle_dependency::XXHASH Threads::Threads ${CMAKE_DL_LIBS} rt m)
if(HEDDLE_SANITIZE)
    target_compile_options(heddle_core PUBLIC -fsanitize=${HEDDLE_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer -O1 -g1)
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
