# find_package(caliper), for heddle's stand-in.
set(caliper_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/include")
set(caliper_LIB_DIR "${CMAKE_CURRENT_LIST_DIR}")
# Each compiler has module files of its own, so a Fortran program builds this with its sources.
set(caliper_FORTRAN_MODULE "${caliper_INCLUDE_DIR}/caliper/caliper_mod.f90")

if(NOT TARGET caliper)
    add_library(caliper SHARED IMPORTED)
    set_target_properties(caliper PROPERTIES IMPORTED_LOCATION "${caliper_LIB_DIR}/libcaliper.so.2"
        IMPORTED_SONAME libcaliper.so.2 INTERFACE_INCLUDE_DIRECTORIES "${caliper_INCLUDE_DIR}")
endif()
