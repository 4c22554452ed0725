find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

spotter_library(spotter_shell FOLDERS shell PUBLIC spotter_common PRIVATE CLI11::CLI11 spdlog::spdlog)
target_compile_definitions(spotter_shell PRIVATE SPOTTER_VERSION="${PROJECT_VERSION}")
# Parsing a command line takes no time, and optimizing CLI11 takes a lot.
target_compile_options(spotter_shell PRIVATE -O0)
spotter_library(spotter_output FOLDERS output PUBLIC spotter_json)
spotter_library(spotter_message_text FOLDERS message_text PUBLIC spotter_wire PRIVATE spotter_output)
spotter_library(spotter_service_arguments FOLDERS service PUBLIC spotter_subscriber spotter_json
                PRIVATE spotter_endpoint spotter_output)

add_executable(spotter)
spotter_sources(spotter .)
target_link_libraries(spotter PRIVATE spotter_shell)

# Adds a folder of subcommands, and the libraries that they need.
function(spotter_commands folder)
  spotter_library(spotter_${folder}_commands FOLDERS ${folder} PRIVATE spotter_output spdlog::spdlog ${ARGN})
  target_link_libraries(spotter PRIVATE spotter_${folder}_commands)
endfunction()

spotter_commands(operate spotter_endpoint spotter_message_text spotter_service_arguments)
spotter_commands(accuracy spotter_doctor spotter_report)
find_package(pugixml REQUIRED)
spotter_commands(model spotter_network spotter_npy)
spotter_commands(inspect spotter_model_commands spotter_network pugixml::pugixml)

spotter_commands(run spotter_npy spotter_path spotter_source spotter_stream_options spotter_video spotter_wire)
spotter_commands(audit spotter_service_arguments spotter_annotations)
spotter_commands(quantize spotter_quantizer spotter_accuracy_commands)
spotter_commands(versions spotter_service_arguments spotter_images)
