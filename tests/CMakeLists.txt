find_package(GTest REQUIRED)
include(GoogleTest)

spotter_library(spotter_test_support FOLDERS support PUBLIC spotter_common GTest::gtest)
spotter_library(spotter_test_graphs FOLDERS support/graphs PUBLIC spotter_graph)

add_subdirectory(support/rtsp_server)
add_subdirectory(common)
add_subdirectory(engine)
add_subdirectory(pipeline)
add_subdirectory(calibration)
add_subdirectory(daemon)
add_subdirectory(clients)
