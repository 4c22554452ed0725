"""Binary networks, timed beside their FP32 and INT8 twins and beside OpenVINO."""
