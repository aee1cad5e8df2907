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
