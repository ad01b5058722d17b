// AgentPost for GitHub Copilot CLI. It translates Copilot's events for `agentpost bridge`, which has the rules.
import { spawnSync } from "node:child_process";
import { joinSession } from "@github/copilot-sdk/extension";
import { connect, harmless } from "./bridge.mjs";

const session = await joinSession({});
const { sessionId } = session;

// Copilot runs this hook only at the first prompt, and after /clear a wake may come before that.
const input = JSON.stringify({ sessionId, cwd: process.cwd() });
spawnSync("agentpost", ["hook", "copilot", "sessionStart"], { input, timeout: 15_000, windowsHide: true });

let lastWake;
const bridge = connect("copilot", {
  async wake({ text }) {
    lastWake = text;
    // Without this source, Copilot would push a running command into the background. With it, it shows nothing.
    await session.send({ prompt: text, mode: "immediate", source: "system" });
    await harmless(() => session.log(text))();
  },
});
const tell = (event, fields) => bridge.ask(event, { session: sessionId, ...fields });
const on = (type, handler) => session.on(type, harmless((event) => event.agentId || handler(event.data)));

on("user.message", ({ content }) => content.includes(lastWake) && tell("seen"));
on("session.idle", ({ aborted }) => tell("stop", { interrupted: aborted }));
session.on("permission.completed", () => tell("dialog", { open: false }));
await tell("show", { process: Number(process.env.COPILOT_LOADER_PID) || undefined });
