pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

spotter_library(spotter_cards FOLDERS card decode decode/kinds PUBLIC spotter_graph spotter_json
                PRIVATE PkgConfig::Highway)
spotter_library(spotter_network FOLDERS network PUBLIC spotter_cards spotter_engine)
