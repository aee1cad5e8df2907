# The latest release of Caliper that the stand-in follows.
set(PACKAGE_VERSION 2.14.0)
if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
