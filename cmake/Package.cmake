# What CPack needs for a .deb. Symbols stay in, since the probes' frames are named by them.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The heddle developers")
set(CPACK_PACKAGE_DESCRIPTION "heddle samples and traces threads, fibers, OpenMP tasks and MPI ranks, and opens
the files of pprof, perf, Caliper, Legion Prof and OTF2, whole or damaged.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # This also has ldconfig run.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, graphviz, libomp-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS linux-perf)
include(CPack)
