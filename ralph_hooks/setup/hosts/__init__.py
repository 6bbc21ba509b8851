"""Setting up a host: `ralph install`, `ralph uninstall` and `ralph doctor`."""
