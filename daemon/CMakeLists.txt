find_package(spdlog REQUIRED)
pkg_check_modules(ZeroMQ REQUIRED IMPORTED_TARGET GLOBAL libzmq)
pkg_check_modules(Systemd REQUIRED IMPORTED_TARGET libsystemd)

# What clients link too.
spotter_library(spotter_wire FOLDERS wire PUBLIC spotter_json)
spotter_library(spotter_endpoint FOLDERS endpoint PUBLIC spotter_json PkgConfig::ZeroMQ)

# What extensions build on.
spotter_library(spotter_daemon_core FOLDERS config extension log streams
                PUBLIC spotter_endpoint spotter_loop_options spotter_path spotter_source spotter_wire
                PRIVATE spotter_stream_options spdlog::spdlog PkgConfig::Systemd)

pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET cpp-httplib)
spotter_library(spotter_http FOLDERS http PUBLIC spotter_daemon_core PRIVATE PkgConfig::Httplib)
spotter_library(spotter_service FOLDERS service sockets PUBLIC spotter_http PRIVATE spotter_evaluation PkgConfig::Systemd)
target_compile_definitions(spotter_service PUBLIC SPOTTER_VERSION="${PROJECT_VERSION}")

add_executable(spotterd)
spotter_sources(spotterd main)
target_link_libraries(spotterd PRIVATE spotter_service)

# Extensions, each with a row in main/extensions.cpp.
pkg_check_modules(Mosquitto REQUIRED IMPORTED_TARGET libmosquitto libcrypto)
spotter_library(spotter_mqtt FOLDERS mqtt PUBLIC spotter_daemon_core PRIVATE PkgConfig::Mosquitto)
add_subdirectory(page)
target_link_libraries(spotterd PRIVATE spotter_mqtt spotter_page)
spotter_library(spotter_audit_loop FOLDERS audit PUBLIC spotter_daemon_core
                PRIVATE spotter_audit spotter_capture spotter_metrics_json)
target_link_libraries(spotterd PRIVATE spotter_audit_loop)
spotter_library(spotter_versions FOLDERS recalibration versions PUBLIC spotter_daemon_core PRIVATE spotter_recalibration)
target_link_libraries(spotterd PRIVATE spotter_versions)
