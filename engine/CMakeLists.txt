find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
spotter_library(spotter_graph FOLDERS graph onnx ops passes PUBLIC spotter_common PRIVATE onnx_proto)
target_compile_options(spotter_graph PRIVATE -fopenmp-simd)
