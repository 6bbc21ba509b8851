// Ralph's mod does what a hook cannot do in Claude Code: clear the context, see what each request spends, end a turn
// between two requests, and act after every other Stop hook. Python (ralph_hooks/hosts/claude.py) decides everything.
//
// The mod adds a `ralph` field to the events that Python gets:
//   tokens, cost   spent since the last event
//   own, origin    of a prompt: whether the mod submitted it, and who did
//   later          ignore this event, since the mod will send it again itself
//   held           the turn was no iteration
//   halted         another Stop hook has stopped the session
//   earlier        what the model said from its last tool call on, apart from its last message
//
// Python's prompt hook gives an order as additional context that starts with ORDER:
//   hook           a loop begins, and this command line runs Python
//   context        the loop has ended, and this text is for the model
//
// While there is a loop the mod runs Python itself, and reads these fields of its output:
//   answer         make no request, and end the turn with this text
//   release        there is no loop any more
//   review         the request is a reviewer's: use this `model`, if any, and answer a tool that may write with `refusal`
//   lines          for the user
//   block          go on in the same context, with this prompt
//   prompt         clear the context, and submit this
const ORDER = "[ralph-order]";
const READS = ["Read", "Glob", "Grep"];
// Most builds have no Glob or Grep tool, and search with the shell. So a reviewer may run one grep or ls whose words are
// short options, plain paths or quoted text. Claude Code's grep is ugrep, which has long options that run commands.
const SEARCH = /^(grep|ls)( +(-[A-Za-z0-9]+|[\w./][\w./-]*|'[^'-][^']*'|"[^"$`\\-][^"$`\\]*"))*$/;
const HOW_TO_SEARCH = "To search, run one plain `grep` or `ls`, with short options and no pipe.";
const TOKENS = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
// Claude Code ends a turn by itself at the ninth block in a row, and the turn would then never be judged.
const MOST_BLOCKS_BY_OTHERS = 5;

let hookCommand; // set while there is a loop
let pending; // {prompt, lines, isClearing}: an iteration that waits for its cleared context
let submittedPrompt; // that iteration's prompt, on its way in
let promptOrigin;
let review; // set while the requests are a reviewer's
let isStarting = false; // a loop is starting, so this turn makes no request
let turn = newTurn();
const unreported = { tokens: 0, cost: 0 };
const sessionCost = { startedAt: undefined, usd: 0 }; // as last seen

function newTurn() {
  return { wasHeld: false, wasCut: false, blocksByOthers: 0, earlier: [] };
}

export function register(on) {
  on("prompt.submit", onPromptSubmit);
  on("classic.UserPromptSubmit", onPromptHook);
  on("turn.step", onRequest);
  on("tool.call", onToolCall);
  on("session.compact", onCompaction);
  on("classic.Stop", onStop);
  on("classic.StopFailure", onFailure);
  on("turn.complete", onTurnComplete);
  on("classic.SessionEnd", onSessionEnd);
}

function onPromptSubmit($, event, proceed) {
  promptOrigin = event.origin?.kind;
  return proceed(event);
}

async function onPromptHook($, event, proceed) {
  const own = event.prompt.trim() === submittedPrompt?.trim();
  if (own) submittedPrompt = undefined;
  const result = await proceed(await withFacts($, event, { own, origin: promptOrigin }));
  promptOrigin = undefined;
  if (pending && result.stopReason) pending.lines.push(result.stopReason);

  const contexts = result.additionalContext ?? [];
  const orderText = contexts.find((text) => text.startsWith(ORDER));
  isStarting = false;
  if (!orderText) return result;

  const order = JSON.parse(orderText.slice(ORDER.length));
  if (pending) pending.prompt = undefined; // its loop is over
  if (order.hook) {
    hookCommand = order.hook;
    isStarting = true;
  }
  const forModel = contexts.filter((text) => text !== orderText);
  if (order.context) forModel.push(order.context);
  return { ...result, additionalContext: forModel };
}

async function* onRequest($, event, proceed) {
  const isMainAgent = !event.agentId;
  if (isStarting && isMainAgent) {
    isStarting = false;
    turn.wasHeld = true;
    return yield* answerWithoutRequest(event, "Starting the loop.");
  }
  if (!hookCommand) review = undefined;
  if (hookCommand) {
    const output = await askPython($, proceed.signal, "model", {}, {});
    review = output.review;
    if (output.release) hookCommand = undefined;
    if (output.answer) {
      if (isMainAgent) turn.wasCut = true;
      return yield* answerWithoutRequest(event, output.answer);
    }
  }
  const response = yield* proceed(review?.model ? { ...event, model: review.model } : event);
  countTokens(response.usage);
  if (isMainAgent && response.toolUses.length > 0) turn.earlier = [response.answer];
  return response;
}

function onToolCall($, event, proceed) {
  if (!review || READS.includes(event.tool)) return proceed(event);
  if (event.tool === "Bash" && SEARCH.test(event.command)) return proceed(event);
  return { deny: `${review.refusal} ${HOW_TO_SEARCH}` };
}

async function* answerWithoutRequest(event, answer) {
  yield { kind: "text", index: 0, text: answer };
  yield { kind: "stop", stopReason: "end_turn", usage: null };
  return { turnId: event.turnId, index: event.index, answer, toolUses: [], stopReason: "end_turn", usage: null };
}

// A compaction is a request too, and a large one.
async function onCompaction($, event, proceed) {
  if (hookCommand && event.trigger !== "manual") {
    const output = await askPython($, proceed.signal, "model", {}, {});
    if (output.answer) return { skip: output.answer };
  }
  const result = await proceed(event);
  countTokens(result.usage);
  return result;
}

// Hooks run side by side, and only the last block to arrive is kept. So the others go first, and Python judges the
// turn once they have let it end. They are not asked about a turn that Ralph itself has ended.
async function onStop($, event, proceed) {
  if (!hookCommand) return proceed(event);
  // A turn that slipped in before the clear, such as a task's notice, is not the next iteration either.
  const held = turn.wasHeld || Boolean(pending?.prompt);
  let others = {};
  if (!held && !turn.wasCut) others = await proceed({ ...event, ralph: { later: true } });
  if (sendsAgentBack(others)) {
    turn.blocksByOthers += 1;
    if (turn.blocksByOthers <= MOST_BLOCKS_BY_OTHERS) {
      turn.earlier.push(event.last_assistant_message ?? "");
      return others;
    }
    show($, `another Stop hook has sent the agent back ${MOST_BLOCKS_BY_OTHERS} times, so the turn is judged now.`);
    others = {};
  }

  const facts = { held, halted: Boolean(others.preventContinuation), earlier: turn.earlier };
  turn = newTurn();
  $.ui.status("looking at this turn's work");
  const output = await askPython($, proceed.signal, "turn", event, facts);
  $.ui.status(undefined);
  if (output.prompt) {
    pending = { prompt: output.prompt, lines: output.lines, isClearing: pending?.isClearing };
    return others;
  }
  for (const line of output.lines ?? []) show($, line);
  if (output.block) return { block: output.block };
  return others;
}

function sendsAgentBack(stopResult) {
  if (stopResult.preventContinuation) return false;
  return stopResult.block !== undefined || stopResult.additionalContext?.length > 0;
}

// Claude Code drops the output of a StopFailure hook.
async function onFailure($, event, proceed) {
  if (!hookCommand) return proceed(event);
  const others = await proceed({ ...event, ralph: { later: true } });
  const output = await askPython($, proceed.signal, "failure", event, {});
  for (const line of output.lines ?? []) show($, line);
  return others;
}

async function onTurnComplete($, event, proceed) {
  const result = await proceed(event);
  if (event.agentId) return result;
  turn = newTurn();
  if (!pending || pending.isClearing) return result;
  if (event.reason !== "answer") {
    pending = undefined;
    return result;
  }
  pending.isClearing = true;
  await countCost($);
  // Not awaited, since commands run once this turn has ended; but queued at once, or -p would exit first.
  startNextIteration($).catch((error) => {
    pending = undefined;
    show($, `could not start the next iteration (${error}); carry on with /ralph:resume.`);
  });
  return result;
}

async function onSessionEnd($, event, proceed) {
  const isSeenByPython = !["clear", "resume"].includes(event.reason);
  if (!hookCommand || !isSeenByPython) return proceed(event);
  return proceed(await withFacts($, event, {}));
}

async function startNextIteration($) {
  await $.command.run({ command: "clear" }); // waits behind whatever the user has queued
  const iteration = pending;
  pending = undefined;
  for (const line of iteration?.lines ?? []) show($, line); // the clear wiped the screen
  submittedPrompt = iteration?.prompt;
  if (submittedPrompt) await $.prompt.submit({ text: submittedPrompt, asUser: true });
}

// Runs Python as Claude Code runs a hook. If Python fails, no limit can be kept, so the turn ends.
async function askPython($, signal, eventName, event, facts) {
  let failure;
  try {
    const env = await $.process.hookEnv();
    const input = JSON.stringify(await withFacts($, event, facts));
    const child = $.process.spawn({ argv: [...hookCommand, eventName], cwd: env.CLAUDE_PROJECT_DIR, env, input });
    let stdout = "";
    for await (const piece of child) {
      if (piece.stream === "stdout") stdout += piece.text;
    }
    const output = JSON.parse(stdout || "{}");
    if (!output.systemMessage) return output;
    failure = output.systemMessage;
  } catch (error) {
    if (signal.aborted) return {}; // the user pressed Esc, which ends Python too
    failure = `Ralph cannot run its hook (${error}); carry on with /ralph:resume.`;
  }
  hookCommand = undefined;
  return { answer: failure, lines: [failure] };
}

async function withFacts($, event, facts) {
  await countCost($);
  const ralph = { ...unreported, ...facts };
  unreported.tokens = 0;
  unreported.cost = 0;
  return { ...event, ralph };
}

function countTokens(usage) {
  for (const name of TOKENS) unreported.tokens += usage?.[name] ?? 0;
}

async function countCost($) {
  const usage = await $.session.usage();
  if (usage.startedAt !== sessionCost.startedAt) {
    // A /clear has reset the session's counter.
    sessionCost.startedAt = usage.startedAt;
    sessionCost.usd = 0;
  }
  const usd = usage.cost?.usd ?? 0;
  if (usd > sessionCost.usd) {
    unreported.cost += usd - sessionCost.usd;
    sessionCost.usd = usd;
  }
}

// One line at a time, since Claude Code draws a line break in a log entry as a replacement character.
function show($, text) {
  for (const line of text.split("\n")) {
    if (!line.trim()) continue;
    $.ui.log(line.replace(/^Ralph: /, "")); // Claude Code puts the plugin's name first
  }
}
