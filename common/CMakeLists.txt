find_package(fmt REQUIRED)
spotter_library(spotter_common FOLDERS . PUBLIC fmt::fmt Threads::Threads)
