// AgentPost for Pi. It translates Pi's events for `agentpost bridge`, which has the rules.
import { connect, harmless } from "./bridge.mjs";

// Pi runs this file again at /new, /resume and /reload. The bridge stays, so the terminal keeps its agent.
const kept = (globalThis[Symbol.for("agentpost")] ??= { parent: process.env.AGENTPOST_SESSION });
const message = (content) => ({ customType: "agentpost", content, display: true });

export default function (pi) {
  let isWoken = false;
  const on = (event, handler) => pi.on(event, harmless(handler));
  const ask = (event, ctx, fields) => {
    // Pi's subagents are copies of Pi without a terminal, which another Pi has started.
    const parent = ctx.mode !== "tui" && kept.parent?.match(/^pi:(.+)/)?.[1];
    const session = parent || ctx.sessionManager.getSessionId();
    return kept.bridge.ask(event, { session, subagent: Boolean(parent), folder: ctx.cwd, ...fields });
  };
  const append = (text, { entries }) => ({ entries: [...entries, { type: "custom_message", ...message(text) }] });

  on("session_start", async (_, ctx) => {
    kept.wake = ({ text }) => {
      isWoken = true;
      pi.sendMessage(message(text), { triggerTurn: true, deliverAs: "steer" });
    };
    kept.bridge ??= connect("pi", { wake: (wake) => kept.wake(wake) });
    if (ctx.mode === "tui") await ask("show", ctx);
    Object.assign(process.env, (await ask("shell", ctx)).env);
  });
  on("session_shutdown", async ({ reason }, ctx) => {
    if (reason === "quit") kept.bridge.close();
    else await ask("stop", ctx);
  });
  on("before_agent_start", async (_, ctx) => {
    const { text } = isWoken ? {} : await ask("prompt", ctx);
    if (text) return { message: message(text) };
  });
  on("before_provider_request", (_, ctx) => void ask("seen", ctx));
  on("turn_end", async (event, ctx) => {
    const { text } = event.toolResults.length ? await ask("step", ctx) : {};
    if (text) return append(text, event);
  });
  on("agent_before_settle", async (event, ctx) => {
    const { text } = await ask("ending", ctx);
    if (text) return { ...append(text, event), continue: true };
  });
  on("agent_settled", async ({ aborted }, ctx) => {
    isWoken = false;
    await ask("stop", ctx, { interrupted: aborted });
  });
  on("tool_call", async ({ toolName, input }, ctx) => {
    if (!["edit", "write", "bash"].includes(toolName)) return;
    // Pi drops an @ before a path.
    const { text } = await ask("tool", ctx, { path: input.path?.replace(/^@/, ""), command: input.command });
    if (text) return { block: true, reason: text };
  });
  on("session_compact", (_, ctx) => void ask("compacted", ctx));
  on("ui_prompt_start", (_, ctx) => void ask("dialog", ctx, { open: true }));
  on("ui_prompt_end", (_, ctx) => void ask("dialog", ctx, { open: false }));
}
