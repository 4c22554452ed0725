spotter_test(common_test FOLDERS . json LINK spotter_json)
