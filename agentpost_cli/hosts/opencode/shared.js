// What AgentPost's plugins for OpenCode 1 and 2 share. `agentpost bridge` has the rules.
import { resolve } from "node:path";
import { connect, harmless } from "./bridge.mjs";

const ROUTE_POLL_MS = 100;
const GUARDED_TOOLS = ["edit", "write", "patch", "apply_patch", "bash", "shell"];

/** The server's bridge. `lookUp(id)` resolves to a session's `{ parentID, folder }`. */
export function serve(lookUp, options) {
  const bridge = connect("opencode", options);
  const known = new Map();
  const describe = async (session) => {
    const { parentID, folder } = await lookUp(session);
    return parentID ? { ...(await about(parentID)), folder, subagent: true } : { session, folder };
  };
  const about = async (id) => known.get(id) ?? known.set(id, await describe(id)).get(id);
  const ask = async (event, id, fields) => bridge.ask(event, { ...(await about(id)), ...fields });
  const refusal = harmless(async (id, tool, input) => {
    if (!GUARDED_TOOLS.includes(tool)) return;
    const { path = input.filePath, patchText: patch, command, workdir } = input;
    const { folder } = await about(id);
    return (await ask("tool", id, { path, patch, command, folder: resolve(folder, workdir ?? ".") })).text;
  });
  const guard = async (...call) => {
    const reason = await refusal(...call);
    if (reason) throw new Error(reason);
  };
  return { ask, about, guard, close: bridge.close };
}

/** The terminal's bridge. `current()` gives `{ session, folder }`, or nothing while that is not known. */
export function follow({ current, open, wake }) {
  let shown;
  const look = harmless(async () => {
    const now = current();
    if (now && (!shown || now.session !== shown.session)) await bridge.ask("show", (shown = now));
  });
  const bridge = connect("opencode", {
    open: async () => current()?.session || (await open(), look()),
    wake: (message) => {
      if (current()?.session !== message.session) throw new Error("The conversation has left the screen.");
      return wake(message);
    },
  });
  // No event tells of /new or of a switch.
  const timer = setInterval(look, ROUTE_POLL_MS);
  return () => (clearInterval(timer), bridge.close());
}

/** The agent, such as Plan, that the prompt box names. No call tells of a choice until it is submitted. */
export function chosenAgent(renderer, agents) {
  const below = (node) => [node, ...node.getChildren().flatMap(below)];
  const prompt = below(renderer.root).findLast((node) => node.editBuffer);
  const labels = prompt ? below(prompt.parent).filter((node) => node !== prompt) : [];
  return labels.map((node) => agents.find((name) => name.toLowerCase() === node.plainText?.toLowerCase())).find(Boolean);
}
