# Targets: heddle::heddle (the shared library), heddle::static, and heddle::program.
include("${CMAKE_CURRENT_LIST_DIR}/heddle-targets.cmake")
