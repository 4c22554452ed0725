spotter_library(spotter_graph FOLDERS graph PUBLIC spotter_common)
