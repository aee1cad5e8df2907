# Everything installed finds the rest by relative paths, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/heddle")

install(FILES include/heddle.h include/heddle.hpp include/heddle.f90
    DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
set(caliper_folder "${CMAKE_INSTALL_LIBDIR}/heddle/caliper")
install(DIRECTORY include/caliper DESTINATION "${caliper_folder}/include")
install(FILES cmake/caliper-config.cmake cmake/caliper-config-version.cmake cmake/caliper.pc
    DESTINATION "${caliper_folder}")
install(FILES README.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES examples/heat.c DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")

set(completions packaging/completions)
install(FILES ${completions}/heddle.bash RENAME heddle
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
set(HEDDLE_ZSH_FOLDER site-functions CACHE STRING "Where in share/zsh its completions are looked for")
install(FILES ${completions}/_heddle DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/${HEDDLE_ZSH_FOLDER}")
install(FILES ${completions}/heddle.fish DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")

# The program writes its own manual pages, so a cross build has them only with an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    add_custom_command(OUTPUT man1/heddle.1 DEPENDS heddle_program packaging/write-manual VERBATIM
        COMMAND sh "${PROJECT_SOURCE_DIR}/packaging/write-manual" man1
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:heddle_program>)
    add_custom_target(manual ALL DEPENDS man1/heddle.1)
    install(DIRECTORY "${PROJECT_BINARY_DIR}/man1" DESTINATION "${CMAKE_INSTALL_MANDIR}")
endif()

# The Julia module finds the rest from its own place, so the build tree has it there too.
file(GLOB_RECURSE julia_files RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS julia/*)
foreach(file ${julia_files})
    configure_file(${file} "${PROJECT_BINARY_DIR}/share/heddle/${file}" COPYONLY)
endforeach()
file(RELATIVE_PATH programs_from_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file(cmake/layout.jl.in share/heddle/julia/Heddle/src/layout.jl @ONLY)
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/heddle/julia" DESTINATION share/heddle)

install(EXPORT heddle NAMESPACE heddle:: FILE heddle-targets.cmake DESTINATION "${package_folder}")

write_basic_package_version_file(heddle-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/heddle-config.cmake "${PROJECT_BINARY_DIR}/heddle-config-version.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH prefix_from_pc "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" prefix_from_pc "${prefix_from_pc}")
file(RELATIVE_PATH libraries_from_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH headers_from_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/heddle.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
