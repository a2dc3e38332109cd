# A C project of its own. Configure it with -DCMAKE_PREFIX_PATH set to where Adjoin is installed.
cmake_minimum_required(VERSION 3.25)
project(hanging_chain LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(adjoin 0.2 REQUIRED)
endif()
adjoin_add_function(chain_energy energy.onnxtxt GRAD positions)

add_executable(hanging_chain main.c)
target_link_libraries(hanging_chain PRIVATE chain_energy)
