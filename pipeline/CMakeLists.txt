pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

spotter_library(spotter_cards FOLDERS card decode decode/kinds PUBLIC spotter_graph spotter_json
                PRIVATE PkgConfig::Highway)
spotter_library(spotter_network FOLDERS network PUBLIC spotter_cards spotter_engine)

spotter_library(spotter_input FOLDERS input PUBLIC spotter_common PRIVATE PkgConfig::Highway)
pkg_check_modules(GStreamer REQUIRED IMPORTED_TARGET GLOBAL gstreamer-app-1.0 gstreamer-video-1.0
                  gstreamer-pbutils-1.0)
spotter_library(spotter_source FOLDERS source PUBLIC spotter_common PRIVATE PkgConfig::GStreamer)
spotter_library(spotter_path FOLDERS path PUBLIC spotter_input spotter_network)
spotter_library(spotter_stream_options FOLDERS options PUBLIC spotter_json)
