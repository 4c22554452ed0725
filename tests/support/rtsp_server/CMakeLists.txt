pkg_check_modules(RTSP_SERVER REQUIRED IMPORTED_TARGET gstreamer-rtsp-server-1.0)
add_executable(rtsp_server main.cpp)
target_link_libraries(rtsp_server PRIVATE PkgConfig::RTSP_SERVER)
set_target_properties(rtsp_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
