import time

import pytest

from ralph_hooks.runner.faults import classify, failed

KINDS = {
    "limit": [
        "Claude AI usage limit reached|1900000000",
        "Your limit will reset at 4pm (Etc/GMT+5).",
        "You've hit your 5-hour limit · resets 7:39am (UTC)",
        "5-hour limit reached ∙ resets 4am",
        "You've hit your weekly limit · resets Mar 9 at 4:30am (Asia/Calcutta)",
        "You’ve hit your usage limit. Upgrade, or try again at Dec 26th, 2026 7:08 AM.",
        "Your quota will reset after 7h5m9s.",
        "Please retry in 12.5s",
        "You exceeded your current quota, please check your plan and billing details.\nPlease retry in 12.5s",
        "Access resets at 4:05 PM GMT-3.",
        "You have exhausted your daily quota on this model.",
        "Rate limit reached for tokens. Please try again in 20s.",
        "You've hit your org's monthly usage limit",
        "You've hit your channel's monthly spend limit",
        "You hit your spend cap",
        "Your team has reached its monthly spending limit",
        "Spend cap exceeded for this workspace",
    ],
    "account": [
        "Credit balance is too low",
        "Not logged in · Please run /login",
        "API key not valid. Please pass a valid API key.",
        "Reconnecting... 1/5 (unexpected status 401 Unauthorized: no)",
        "insufficient_quota: You exceeded your current quota",
        "Your usage allocation has been disabled by your admin",
        "An administrator has disabled your usage",
        "Your workspace is out of credits",
        "You're out of usage credits",
        "This team has run out of prepaid credit",
        "No credits remaining",
    ],
    "transient": [
        "Repeated 529 Overloaded errors",
        "No capacity available",
        "API Error: 500 oops",
        "exceeded retry limit, last status: 429 Too Many Requests",
        "TypeError: fetch failed",
        "Connection lost mid-response",
        "The connection was closed before the reply ended",
        "Your computer went to sleep mid-response",
        "Stream idle timeout",
        "API Error: the stream stalled",
        "Reconnecting... waiting for network",
    ],
    "error": [
        "Prompt is too long",
        "Context limit reached",
        "Reached the maximum turn limit",
        "Exceeded the recursion limit",
        "This MCP server is disabled",
        "Out of memory",
        "FAILED tests/test_rate_limit.py:401 took 503 ms",
        "Rate limited; usage limit reached\n" + "carried on\n" * 20 + "KeyError: 'x'",
        "",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in KINDS.items() for text in texts])
def test_kinds(kind, text):
    assert classify(text).kind == kind


def test_a_limit_carries_its_time_from_any_line():
    fault = classify("Usage limit reached for this model.\nYour quota will reset after 1h.")
    assert fault.retry_at == pytest.approx(time.time() + 3600, abs=60)


@pytest.mark.parametrize(("status", "kind"), [(401, "account"), (429, "transient"), (529, "transient"), (400, "error")])
def test_a_status_decides_when_the_words_do_not(status, kind):
    assert classify("no", status).kind == kind


def test_a_failure_leads_with_its_last_line_and_drops_the_noise():
    stderr = "starting\n\x1b[31mError: no \x07model\x1b[0m\n    at main (cli.js:1:1)\n}\n"
    assert failed(3, stderr).text == "Exit code 3: Error: no \\x07model\nBefore that:\nstarting"
    assert failed(-9, "").text == "Ended by signal 9"
    assert len(failed(1, "word " * 100_000).text) <= 1500
