cmake_minimum_required(VERSION 3.22)
project(Spotter VERSION 0.1.0 LANGUAGES C CXX)

option(SPOTTER_TESTS "Build the tests" ON)

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

# A folder may use only those above it.
add_subdirectory(common)
add_subdirectory(engine)
add_subdirectory(pipeline)
add_subdirectory(calibration)
add_subdirectory(daemon)
add_subdirectory(clients)
add_subdirectory(packaging)
add_subdirectory(bench)

if(SPOTTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

option(SPOTTER_FUZZ "Build the libFuzzer targets, as tests/fuzz/run does" OFF)
if(SPOTTER_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
