"""Benchmarks of evaluation, the doctor, the audit and capture."""
