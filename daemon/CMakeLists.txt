spotter_library(spotter_wire FOLDERS wire PUBLIC spotter_json)
