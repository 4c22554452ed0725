spotter_test(audit_test FOLDERS audit metrics LINK spotter_audit spotter_capture)
