"""What a loop did, as text. The commands and the slash commands share it, so it needs only the standard library."""
