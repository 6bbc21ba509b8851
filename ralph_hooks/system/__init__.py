"""What differs between operating systems: folders, locks, processes."""
