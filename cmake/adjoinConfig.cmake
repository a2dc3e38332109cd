include(${CMAKE_CURRENT_LIST_DIR}/adjoinTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/adjoinCompile.cmake)
