// Does for the Python hook what it cannot do itself in Claude Code: clear the context, and see what is spent.
// Python makes every decision. It learns that this module is loaded from the `ralph` field added to its events,
// and sends its orders as text that starts with ORDER. Without this module the loop runs in one context.
const ORDER = "[ralph-order]";
const TOKENS = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

let next; // {prompt, lines}: an iteration that waits for its cleared context
let parcel; // the file that it came in, since Claude Code would cut a long block
let submitted; // its prompt, on the way in
let holding = false; // a loop is starting, so this turn makes no request
let held = false;
let origin;
let tokens = 0; // since the last report
let cost = 0;
let costSeen = 0; // the session's counter, which a /clear resets

async function countCost($) {
  const usd = (await $.session.usage()).cost?.usd ?? 0;
  cost += usd >= costSeen ? usd - costSeen : usd;
  costSeen = usd;
}

async function report($, e, facts) {
  await countCost($);
  const ralph = { tokens, cost, ...facts };
  tokens = cost = 0;
  return { ...e, ralph };
}

const say = ($, line) => $.ui.log(line.replace(/^Ralph: /, ""));
const orderIn = (text) => (text?.startsWith(ORDER) ? JSON.parse(text.slice(ORDER.length)) : undefined);

async function advance($) {
  await $.command.run({ command: "clear" }); // waits behind whatever the user has queued
  costSeen = 0;
  const iteration = next;
  next = undefined;
  for (const line of iteration?.lines ?? []) say($, line); // the clear wiped the screen
  submitted = iteration?.prompt;
  if (submitted) await $.prompt.submit({ text: submitted, asUser: true });
}

export function register(on) {
  on("prompt.submit", ($, e, proceed) => {
    origin = e.origin?.kind;
    return proceed(e);
  });

  on("classic.UserPromptSubmit", async ($, e, proceed) => {
    const own = e.prompt.trim() === submitted?.trim();
    if (own) submitted = undefined;
    const result = await proceed(await report($, e, { own, origin }));
    origin = undefined;
    const order = result.additionalContext?.map(orderIn).find(Boolean);
    holding = Boolean(order?.hold);
    if (next && result.stopReason) next.lines.push(result.stopReason);
    if (next && order) next.prompt = undefined; // its loop is over
    if (!order) return result;
    const others = result.additionalContext.filter((text) => !orderIn(text));
    return { ...result, additionalContext: order.context ? [...others, order.context] : others };
  });

  on("turn.step", async function* ($, e, proceed) {
    if (holding && !e.agentId) {
      [holding, held] = [false, true];
      const answer = "Starting the loop.";
      yield { kind: "text", index: 0, text: answer };
      yield { kind: "stop", stopReason: "end_turn", usage: null };
      return { turnId: e.turnId, index: e.index, answer, toolUses: [], stopReason: "end_turn", usage: null };
    }
    const result = yield* proceed(e);
    for (const name of TOKENS) tokens += result.usage?.[name] ?? 0;
    return result;
  });

  on("classic.Stop", async ($, e, proceed) => {
    // A turn that slipped in before the clear, such as a task's notice, is not the next iteration either.
    const event = await report($, e, { held: held || Boolean(next?.prompt) });
    held = false;
    const result = await proceed(event);
    const { block, ...rest } = result;
    const order = orderIn(block);
    if (!order) return result;
    parcel = order.file;
    next = { ...JSON.parse(await $.fs.read(parcel)), clearing: next?.clearing };
    return rest;
  });

  on("classic.StopFailure", async ($, e, proceed) => {
    const result = await proceed(await report($, e, {}));
    // Claude Code drops this hook's output, so Python leaves the ending in the parcel.
    const left = parcel && (await $.fs.read(parcel).then(JSON.parse, () => undefined));
    if (left?.ending) say($, left.ending);
    parcel = undefined;
    return result;
  });

  on("turn.complete", async ($, e, proceed) => {
    const result = await proceed(e);
    if (!next || next.clearing || e.agentId) return result;
    if (e.reason === "answer") {
      next.clearing = true;
      await countCost($);
      // Not awaited, since commands run once this turn has ended; but queued at once, or -p would exit first.
      advance($).catch((error) => {
        next = undefined;
        $.ui.log(`Ralph could not start the next iteration (${error}); carry on with /ralph:resume.`);
      });
    } else next = undefined;
    return result;
  });
}
