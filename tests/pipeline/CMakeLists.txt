spotter_test(frames_test FOLDERS input source LINK spotter_input spotter_source PkgConfig::GStreamer hwy)
spotter_test(cards_test FOLDERS cards LINK spotter_cards)
spotter_test(scene_test FOLDERS scene LINK spotter_scene)
spotter_test(reuse_test FOLDERS reuse LINK spotter_path spotter_test_graphs)
