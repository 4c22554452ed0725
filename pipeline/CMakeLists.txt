spotter_library(spotter_cards FOLDERS card decode PUBLIC spotter_graph spotter_json)
