"""JSON Schemas of the usual JSON plans, for editors. `make docs` writes them from `plans.json_fields`."""
