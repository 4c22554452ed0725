spotter_test(wire_test FOLDERS wire LINK spotter_wire)
