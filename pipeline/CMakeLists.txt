pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

spotter_library(spotter_cards FOLDERS card decode decode/kinds PUBLIC spotter_graph spotter_json
                PRIVATE PkgConfig::Highway)
spotter_library(spotter_network FOLDERS network PUBLIC spotter_cards spotter_engine)

spotter_library(spotter_input FOLDERS input PUBLIC spotter_common PRIVATE PkgConfig::Highway)
pkg_check_modules(GStreamer REQUIRED IMPORTED_TARGET GLOBAL gstreamer-app-1.0 gstreamer-video-1.0
                  gstreamer-pbutils-1.0)
spotter_library(spotter_source FOLDERS source PUBLIC spotter_common PRIVATE PkgConfig::GStreamer)
spotter_library(spotter_video FOLDERS video PUBLIC spotter_input spotter_scene PRIVATE spotter_source PkgConfig::GStreamer)

spotter_library(spotter_scene FOLDERS scene PUBLIC spotter_cards)
spotter_library(spotter_script FOLDERS script PUBLIC spotter_cards spotter_input)
file(READ script/host.py script_host)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS script/host.py)
configure_file(script/host_source.h.in generated/host_source.h @ONLY)
target_include_directories(spotter_script PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

spotter_library(spotter_path FOLDERS path reuse PUBLIC spotter_input spotter_network spotter_scene spotter_script)
target_compile_options(spotter_path PRIVATE -fopenmp-simd)
spotter_library(spotter_stream_options FOLDERS options PUBLIC spotter_json spotter_scene)
