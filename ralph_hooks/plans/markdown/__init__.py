"""Markdown checklists: `scanner` finds the boxes, and `document` makes tasks of them."""
