// The plugin's end of `agentpost bridge`. Nothing here throws, so a fault of ours never harms the host.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const REPLY_MS = 10_000;
const RESTART_MS = 5_000;
const SILENCE = { text: "" };

/** Returns `ask(event, fields)`, which resolves to the reply, and `close()`. */
export function connect(host, { wake, open, env, cwd } = {}) {
  const waiting = new Map();
  const lostStops = new Map(); // Without its `stop`, a session would count as working, and never be woken.
  let child, shown, restart, lastId = 0;

  function start() {
    try {
      const options = { cwd, env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
      child = spawn("agentpost", ["bridge", host], options);
      child.once("error", ended).once("close", ended);
      child.stdin.on("error", () => {});
      createInterface({ input: child.stdout }).on("line", (line) => receive(line).catch(() => {}));
      if (shown) ask("show", shown);
      for (const fields of [...lostStops.values()]) ask("stop", fields);
    } catch {
      ended();
    }
  }

  function ended() {
    for (const settle of waiting.values()) settle(SILENCE);
    if (child !== null) (restart = setTimeout(start, RESTART_MS)).unref();
    child = null;
  }

  async function receive(line) {
    const message = JSON.parse(line);
    if (message.event === "open") return open?.();
    if (message.event !== "wake") return waiting.get(message.id)?.(message);
    try {
      await wake(message);
    } catch {
      await ask("missed", { session: message.session, text: message.text });
    }
  }

  async function ask(event, fields) {
    if (event === "show") shown = fields;
    if (["prompt", "step", "stop"].includes(event) && !fields.subagent) lostStops.delete(fields.session);
    const reply = await exchange(event, fields);
    if (event === "stop" && reply === SILENCE && !fields.subagent) lostStops.set(fields.session, fields);
    return reply;
  }

  function exchange(event, fields) {
    if (!child) return Promise.resolve(SILENCE);
    return new Promise((resolve) => {
      const id = ++lastId;
      const timer = setTimeout(() => (settle(SILENCE), waiting.set(id, handBack)), REPLY_MS);
      // The bridge counts a late text as told, unless it gets it back.
      const handBack = ({ text }) => {
        waiting.delete(id);
        if (text && event !== "tool") ask("missed", { session: fields.session, text, mid_turn: true });
      };
      const settle = (reply) => (clearTimeout(timer), waiting.delete(id), resolve(reply));
      waiting.set(id, settle);
      child.stdin.write(JSON.stringify({ ...fields, event, id }) + "\n");
    }).catch(() => SILENCE);
  }

  function close() {
    clearTimeout(restart);
    child?.stdin?.end();
    child = null;
  }

  start();
  return { ask, close };
}

/** Wraps a handler, because a host may take an exception for a refusal, or end on it. */
export const harmless = (handler) => async (...given) => {
  try {
    return await handler(...given);
  } catch {}
};
