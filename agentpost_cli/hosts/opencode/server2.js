// AgentPost in OpenCode 2's service: turns, locks and shells. It cannot see the screen, so it wakes nobody.
import { harmless } from "./bridge.mjs";
import { serve } from "./shared.js";

const REPORTS = {
  "session.execution.succeeded": ["stop"],
  "session.execution.failed": ["stop"],
  "session.execution.interrupted": ["stop", { interrupted: true }],
  "session.compaction.ended": ["compacted"],
  "permission.asked": ["dialog", { open: true }],
  "permission.replied": ["dialog"],
  "form.created": ["dialog", { open: true }],
  "form.replied": ["dialog"],
  "form.cancelled": ["dialog"],
};

async function setup(ctx) {
  const lookUp = async (sessionID) => {
    const { parentID, location } = await ctx.session.get({ sessionID });
    return { parentID, folder: location.directory };
  };
  // The service keeps the environment of the first terminal, whose agent is not every terminal's.
  // Nor does it run in the project, whose folder decides which hub the bridge talks to.
  const { ask, about, guard, close } = serve(lookUp, { env: { AGENTPOST_AGENT: "" }, cwd: ctx.location.directory });
  const tell = (event) => harmless(async ({ sessionID }) => {
    const { text } = await ask(event, sessionID);
    if (text) await ctx.session.synthetic({ sessionID, text, description: text, delivery: "steer", resume: false });
  });
  const shells = new Map();

  await ctx.session.hook("prompt", tell("prompt"));
  await ctx.session.hook("context", tell("seen"));
  await ctx.tool.hook("execute.after", tell("step"));
  await ctx.tool.hook("execute.before", async ({ sessionID, tool, input }) => {
    await guard(sessionID, tool, input);
    if (tool === "shell") await harmless(async () => shells.set(sessionID, (await ask("shell", sessionID)).env))();
  });
  // This hook is not told the session. OpenCode writes that into the environment afterwards.
  await ctx.shell.hook("create.before", harmless(({ env }) => {
    const set = (value) => {
      Object.defineProperty(env, "OPENCODE_SESSION_ID", { value, writable: true, enumerable: true });
      Object.assign(env, shells.get(value));
    };
    Object.defineProperty(env, "OPENCODE_SESSION_ID", { set, configurable: true });
  }));

  const ending = new AbortController();
  const report = harmless(async ({ type, data }) => {
    const [event, fields] = REPORTS[type], { sessionID } = data.form ?? data;
    // Each folder has its own copy of this plugin.
    if ((await about(sessionID)).folder === ctx.location.directory) await ask(event, sessionID, fields);
  });
  harmless(async () => {
    for await (const event of ctx.event.subscribe({ signal: ending.signal })) if (event.type in REPORTS) await report(event);
  })();
  return () => (ending.abort(), close());
}

export default { id: "agentpost", setup };
