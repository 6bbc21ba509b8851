"""Short titles and summaries, made from a task or from an agent's reply."""

from __future__ import annotations

import re

from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import one_line

LENGTH = 72  # the usual limit of a commit's subject
_READ = 20_000  # characters of a text that are searched for a title

# Front matter, comments and blocks of code.
_NOT_PROSE = r"(?ms)\A---\n.*?^---$|<!--.*?(?:-->|\Z)|^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)"
_DECORATION = r"^(?:[\s>#*+•✅✔✓-]|\d+[.)]\s|\[[ xX]\])+|\*\*|\s#+$"
_SENTENCE_END = r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[。！？])"
_HEADING_OF_ANY_TASK = r"(?i)(the |your )?(task|goal|prompt|context|instructions|overview|summary|description)s?:?"

# What an agent says to Ralph, and not to a reader.
_SIGNALS = (
    r"(?s)<promise>.{0,200}?</promise>|</?promise>"
    r"|---RALPH_STATUS---.*?(?:---END_RALPH_STATUS---|\Z)"
    r"|RALPH_STATUS:(?:\n[ \t]*[A-Z_]+:[^\n]*)+"
)
_NARRATOR = r"(?i)^(?:I(?:['’]ve| have)? (?:now |just |also |successfully )*|successfully )"
# A sentence about the agent's plans, or about how things stand, does not say what was changed.
_NOT_ABOUT_A_CHANGE = (
    r"(?i)^(?:I['’](?:ll|m)|I (?:will|am|can|need|see)|let|now|next|here|still|no|nothing|all|everything|summary)\b"
    r"|^(?:the |both |\d+ )*(?:tests?|checks?|suite|build|task|work|implementation) "
    r"(?:now |is |are )*(?:pass|green|complete|done)"
    r"|[?:]$"
)
# A sentence with only these words, such as "Fixed the bug.", could stand on any commit.
_EMPTY_WORDS = (
    "a an and are as been bug bugs change changes code complete completed did done finished fix fixed for go good "
    "great has implemented is issue it look looks made now ok okay on perfect problem progress ready requested should "
    "some successfully task that the this to update updated work working works"
)


def of_loop(loop: Loop) -> str:
    """Return a loop's title. A worker's is its one task."""
    if loop.role != "worker":
        return of_task(loop.task)
    if loop.plan.current:
        return shortened(loop.plan.current.label)
    return shortened(loop.plan.focus)


def of_task(task: str) -> str:
    """Return a task's first heading or sentence, passing over one such as "Task:" that any task could have."""
    for sentence in _sentences(task):
        if not re.fullmatch(_HEADING_OF_ANY_TASK, sentence):
            return shortened(sentence.rstrip(".:"))
    return shortened(task)


def of_reply(reply: str, length: int = LENGTH) -> str:
    """Return the first sentence of a reply that says what was changed, or "" if none does."""
    for sentence in _sentences(summary(reply)):
        if re.search(_NOT_ABOUT_A_CHANGE, sentence) or sentence.startswith(("<", "|")):
            continue
        change, narrators = re.subn(_NARRATOR, "", sentence.rstrip(".!"))
        words = re.findall(r"\w+", change.lower())
        if len(words) < 3 or set(words) <= set(_EMPTY_WORDS.split()):
            continue
        if narrators:
            change = change[0].upper() + change[1:]
        return shortened(change, length)
    return ""


def summary(reply: str) -> str:
    """Return an agent's reply without its promise tag and its status block."""
    text = re.sub(_SIGNALS, "", reply.replace("\r\n", "\n"))
    lines = "\n".join(line.rstrip() for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def shortened(text: str, length: int = LENGTH) -> str:
    """Put text on one line, and cut it after a word if it is too long for a title."""
    line = one_line(text, length * 2)
    if len(line) <= length:
        return line
    whole_words = line[:length].rpartition(" ")[0]
    if len(whole_words) < length // 2:
        return line[: length - 1] + "…"
    return whole_words.rstrip(",;:") + "…"


def _sentences(text: str) -> list[str]:
    """Split Markdown's prose into sentences. A heading or an item of a list is a sentence too."""
    prose = re.sub(_NOT_PROSE, "", text[:_READ])
    prose = re.sub(r"(?m)^([^#\n].{39,}[\w,])\n(?=[a-z])", r"\1 ", prose)  # a long line that was wrapped by hand
    sentences = []
    for line in prose.split("\n"):
        undecorated = re.sub(_DECORATION, "", " ".join(line[:1000].split()))
        sentences += re.split(_SENTENCE_END, undecorated)
    return [sentence for sentence in sentences if re.search(r"[^\W_]", sentence)]
