"""What a person reads: status, the monitor and reports. Views never change a loop themselves."""
