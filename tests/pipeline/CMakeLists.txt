spotter_test(frames_test FOLDERS input source LINK spotter_input spotter_source PkgConfig::GStreamer hwy)
spotter_test(cards_test FOLDERS cards LINK spotter_cards)
