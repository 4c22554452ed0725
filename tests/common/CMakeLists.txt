spotter_test(common_test FOLDERS . LINK spotter_common)
