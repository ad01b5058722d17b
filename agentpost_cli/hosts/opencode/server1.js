// AgentPost in OpenCode 1's server: turns, locks and shells. It cannot see the screen, so it wakes nobody.
import { harmless } from "./bridge.mjs";
import { serve } from "./shared.js";

const REPORTS = {
  "session.compacted": ["compacted"],
  "permission.asked": ["dialog", { open: true }],
  "permission.replied": ["dialog"],
  "question.asked": ["dialog", { open: true }],
  "question.replied": ["dialog"],
  "question.rejected": ["dialog"],
};

async function server({ client }) {
  const { ask, guard, close } = serve(async (id) => {
    const { parentID, directory } = (await client.session.get({ path: { id } })).data;
    return { parentID, folder: directory };
  });
  const busy = new Set();
  return {
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      if (parts.some((part) => part.metadata?.agentpost)) return;
      const { text } = await ask("prompt", sessionID);
      if (text) parts.push({ id: `${parts.at(-1).id}a`, messageID: message.id, sessionID, type: "text", text, synthetic: true });
    }),
    "chat.params": harmless(({ sessionID }) => ask("seen", sessionID)),
    "tool.execute.before": ({ sessionID, tool }, { args }) => guard(sessionID, tool, args),
    "tool.execute.after": harmless(async ({ sessionID }, result) => {
      const { text } = await ask("step", sessionID);
      if (text && result.content) result.content.push({ type: "text", text }); // An MCP tool's result has this form.
      else if (text) result.output += `\n\n${text}`;
    }),
    "shell.env": harmless(async ({ sessionID }, { env }) => sessionID && Object.assign(env, (await ask("shell", sessionID)).env)),
    event: harmless(async ({ event: { type, properties } }) => {
      const { sessionID, status } = properties;
      if (type in REPORTS) await ask(REPORTS[type][0], sessionID, REPORTS[type][1]);
      else if (type === "session.status" && status.type !== "idle") busy.add(sessionID);
      // Idle can come twice. Whatever ended the turn, a notice that the model never saw is due again.
      else if (type === "session.idle" && busy.delete(sessionID)) await ask("stop", sessionID, { interrupted: true });
    }),
    dispose: async () => close(),
  };
}

// With `setup`, OpenCode 2 passes over this plugin after an upgrade, instead of reporting it as broken.
export default { id: "agentpost1", server, setup() {} };
