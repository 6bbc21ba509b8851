"""Setting up: hosts (install, doctor) and projects (init, import, migrate)."""
