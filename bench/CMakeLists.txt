# spotter_benchmark(FOLDER libraries...): the program build/bench-bin/FOLDER, built only on request as bench_FOLDER.
function(spotter_benchmark folder)
  add_executable(bench_${folder} EXCLUDE_FROM_ALL)
  spotter_sources(bench_${folder} ${folder})
  target_link_libraries(bench_${folder} PRIVATE ${ARGN})
  set_target_properties(bench_${folder} PROPERTIES OUTPUT_NAME ${folder} RUNTIME_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR}/bench-bin)
endfunction()

spotter_benchmark(frame_path spotter_input spotter_source)
spotter_benchmark(int8_peak spotter_common)
spotter_benchmark(label_path spotter_path spotter_source)
