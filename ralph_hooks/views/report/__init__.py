"""The morning report. `digest` gathers what there is to say; `terminal`, `markdown` and `page` each say it."""
