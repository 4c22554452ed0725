spotter_library(spotter_subscriber FOLDERS . PRIVATE spotter_endpoint spotter_wire)
target_include_directories(spotter_subscriber PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
add_library(Spotter::subscriber ALIAS spotter_subscriber)

if(SPOTTER_TESTS)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  add_subdirectory(example)
endif()
