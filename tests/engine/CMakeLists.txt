spotter_test(graph_test FOLDERS graph LINK spotter_test_graphs)
