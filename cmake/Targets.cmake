# Gives `target` the sources of each folder. A folder compiles as one unit, which keeps a clean build
# and clang-tidy short; names in unnamed namespaces must therefore be unique within a folder.
function(spotter_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    # Highway includes a *_simd.cpp file once for each instruction set, so it stands alone.
    file(GLOB simd ${folder}/*_simd.cpp)
    set_source_files_properties(${simd} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                COMPILE_OPTIONS "${SPOTTER_KERNEL_OPTIONS}")
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# spotter_library(NAME FOLDERS a b [PUBLIC libraries] [PRIVATE libraries])
function(spotter_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC)
  spotter_sources(${name} ${ARG_FOLDERS})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# spotter_test(NAME FOLDERS a b LINK libraries): one GoogleTest program.
function(spotter_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINK" ${ARGN})
  add_executable(${name})
  spotter_sources(${name} ${ARG_FOLDERS})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LINK} spotter_test_support GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()
