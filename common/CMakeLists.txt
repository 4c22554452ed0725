find_package(fmt REQUIRED)
spotter_library(spotter_common FOLDERS . PUBLIC fmt::fmt Threads::Threads)

find_package(nlohmann_json REQUIRED)
spotter_library(spotter_json FOLDERS json PUBLIC spotter_common nlohmann_json::nlohmann_json)
