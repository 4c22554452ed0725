find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
# Older releases of onnx give their targets no namespace.
if(NOT TARGET ONNX::onnx_proto)
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
spotter_library(spotter_graph FOLDERS graph onnx ops passes PUBLIC spotter_common PRIVATE ONNX::onnx_proto)
target_compile_options(spotter_graph PRIVATE -fopenmp-simd)
spotter_library(spotter_npy FOLDERS npy PUBLIC spotter_graph)

pkg_check_modules(Highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
spotter_library(spotter_kernels FOLDERS kernels PUBLIC spotter_common
                PRIVATE PkgConfig::Highway ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)
spotter_library(spotter_engine FOLDERS plan lowering lowering/rules runtime reuse PUBLIC spotter_graph spotter_kernels)
target_compile_options(spotter_engine PRIVATE -fopenmp-simd)
# Interleaves the long chains of operations of neighbouring vectors, which would else fill the CPU's queues.
set_property(SOURCE kernels/finish_simd.cpp kernels/one_pass_simd.cpp kernels/fused_simd.cpp APPEND PROPERTY COMPILE_OPTIONS
             "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
