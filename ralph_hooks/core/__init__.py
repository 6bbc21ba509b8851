"""The rules of a loop. Pure: no files, processes or clock."""
