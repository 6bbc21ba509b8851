// Ralph loads this plugin into `opencode run`, to add its rules and to print the events that OpenCode leaves out.

const print = (event) => process.stdout.write(JSON.stringify(event) + "\n");
const rules = (patterns, action) => patterns.map((pattern) => [pattern, action]);
const entries = (setting = {}) => (typeof setting === "string" ? [["*", setting]] : Object.entries(setting));

// The last rule that matches wins, so a pattern that is repeated has to move to the end.
function inOrder(...lists) {
  const merged = {};
  for (const [pattern, action] of lists.flat()) {
    delete merged[pattern];
    merged[pattern] = action;
  }
  return merged;
}

// The user's own rules for single commands come after Ralph's grants, and before what Ralph forbids.
function grant(config, { looking, outside, allowed, forbidden, closed }) {
  const { bash, ...others } = config.permission;
  const usersOwn = entries(bash).filter(([pattern]) => pattern !== "*");
  const first = [["*", "deny"], ...rules(looking, "allow"), ...rules(outside, "deny")];
  const last = rules(forbidden, "deny");
  config.permission = {
    ...inOrder(rules(closed, "deny")),
    ...others,
    bash: inOrder(first, rules(allowed, "allow"), usersOwn, last),
  };
  if (others.edit === "ask") config.permission.edit = "allow"; // nobody is there to ask
  for (const agent of Object.values(config.agent ?? {})) {
    if (!agent.permission) continue;
    const { bash, ...others } = agent.permission;
    if (bash !== "deny" && (bash || others["*"] === "allow")) {
      agent.permission = { ...others, bash: inOrder(entries(bash), last) };
    }
  }
}

// For sub-agents too, of which OpenCode prints nothing.
function report({ type, properties: { part, status, sessionID } }) {
  if (type === "session.status") {
    print({ type: "status", sessionID, status });
  } else if (part?.type === "step-finish") {
    print({ type: "spent", part });
  } else if (part?.type === "tool" && ["running", "error"].includes(part.state.status)) {
    const { status, input, error } = part.state;
    print({ type: "tool_state", id: part.id, tool: part.tool, status, input, error });
  }
}

export async function Ralph(_, { grants, unset }) {
  for (const name of unset) delete process.env[name]; // they were for OpenCode's start, not for its commands
  return {
    config: async (config) => grants && grant(config, grants),
    event: async ({ event }) => report(event),
  };
}
