spotter_test(daemon_test FOLDERS core wire LINK spotter_daemon_core)

add_executable(served_inputs served_inputs/main.cpp)
target_link_libraries(served_inputs PRIVATE spotter_path spotter_source)
set_target_properties(served_inputs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
