"""Reads trace files as a stream of records: JSON in any layout or CSV, plain or gzipped."""
