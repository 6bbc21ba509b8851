"""The tokens of each language that Ralph parses, for making inputs that reach further than random text does."""

_ANY = [" ", " ", "\n", "\t", "\r\n", "a", "1", ".", "\\", '"', "'", "é", "\0", "\u2028", "\xa0", "\udc80", "İ", "²"]

ARGUMENTS = [
    *_ANY, "“", "”", "‘", "’", "=", "-", "--", "—", "(", '\\"', " --verify ", " --verify=", " --strict ",
    " --no-strict ", " --max-iterations ", " —max-iterations=", " --completion-promise ", " --until ", " --max-time ",
    " --max-cost ", " --max-tokens ", " --max-iter ", " --plan ", "5", "07:30", "1.5h", "2k", "<promise>",
    "</promise>",
]  # fmt: skip
REPLIES = [
    *_ANY, "<promise>", "</promise>", "<promise>DONE</promise>", "DONE", "<blocked>", "</blocked>", "```", "~~~", "`",
    "> ", "    ", "- ", "*", "_", "“", "e.g.", "!", "<!--", "-->", "<pre>", "</pre>", "---RALPH_STATUS---\n",
    "RALPH_STATUS:\n", "---END_RALPH_STATUS---\n", "EXIT_SIGNAL: true\n", "STATUS: BLOCKED\n",
    "TESTS_STATUS: FAILING\n", ":",
]  # fmt: skip
VERDICTS = [
    *REPLIES, "<verdict>", "</verdict>", "accept", "reject", "\n<verdict>accept</verdict>\n",
    "\n<verdict>reject</verdict>\n", "<finding>", "</finding>", "<finding>a.py:1</finding>", "line ", "”", "‘",
]  # fmt: skip
NUMBERS = [
    *_ANY, "0", "234", ",", "-", "+", "e", "E", "%", "\r", "ms", "nan", ":", "\x1b[", "9" * 200, "e308", " GiB", " min",
]  # fmt: skip
TRANSCRIPTS = [
    *_ANY, "{", "}", "[", "]", ":", ",", '{"id": 1}', '{"id":', '"tokens"', "null", "1e999", "```", "\\ud800",
]  # fmt: skip
RCFILE = [
    *_ANY, "A=", "\nA=", "\nMAX_ITERATIONS=", "\nVERIFY_COMMAND=", "\nRALPH_UNTIL=", "export ", "=", "“", "”", "‘",
    "$A", "$", "${A:-", "${A}", "}", "{", "$(", ")", "`", "#", ";", "|", "\\\n", "\nif ", "fi\n",
]  # fmt: skip
PLANS = [
    *_ANY, "- [ ] ", "\n- [ ] ", "\n  - [x] ", "\n1. [ ] ", "- ", "> ", "\n# ", "Optional", "T001 ", "[P] ", "1.2 ",
    "```", "(depends on T001", ")", "<!--", "-->", "---\n", "[", "]", "(", "*", "`", "{", "}", ",",
    '{"userStories": [', '{"id": "1", "title": "t", "passes": false},',
]  # fmt: skip
RESETS = [
    *_ANY, "resets ", "retry in ", "try again after ", "limit reached|", "at ", "1h", "5m", "12.5s", "and ", ", ",
    "4pm", "7:39", "Mar 9 ", "mon", "(", "UTC", "GMT-3", "Asia/", "Calcutta", "2031-04-05T", "1900000000",
]  # fmt: skip
