"""Keeping what a rollback does not cover, noticing when it has been lost, and bringing it back.

inventory  the record of what the user had, and how it is stored
listing    which files count: ignored ones, and uncommitted ones outside the project
keeping    taking an inventory, within its bounds
files      lost files, and changes outside the project
history    the branches, tags, stashes and commits: keeping them, and finding the lost ones
losses     both kinds together
revival    bringing lost commits back, with the repository itself if need be
"""
