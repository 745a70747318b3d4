import json


def seeds():
    cases = {"a": {"element_count": 6, "mean": 0.5, "mean_tolerance": 0.001}}
    for more in ({}, {"b": {"sha256": "0f" * 32}}):
        spec = {"schema_version": 1, "generator": {"chunk_elems": 4}, "cases": cases | more}
        yield json.dumps(spec).encode()
