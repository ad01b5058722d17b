// AgentPost in OpenCode 2's terminal: it wakes the conversation on screen.
import { chosenAgent, follow } from "./shared.js";

function setup({ client, data, ui, renderer, location }) {
  const here = () => location ?? data.location.default();
  const agent = () => chosenAgent(renderer, (data.location.agent.list(here()) ?? []).map((each) => each.id));
  return follow({
    current() {
      const { type, sessionID } = ui.router.current();
      if (type === "home") return agent() && { folder: here().directory };
      const session = sessionID && data.session.get(data.session.root(sessionID));
      return session && { session: session.id, folder: session.location.directory };
    },
    async open() {
      const chosen = ui.model?.current();
      const model = chosen && { providerID: chosen.providerID, id: chosen.modelID, variant: chosen.variant };
      const { id } = await client.session.create({ location: here(), agent: agent(), model });
      ui.router.navigate({ type: "session", sessionID: id });
    },
    async wake({ session: sessionID, text }) {
      const chosen = agent();
      if (chosen && chosen !== data.session.get(sessionID).agent) await client.session.switchAgent({ sessionID, agent: chosen });
      await client.session.synthetic({ sessionID, text, description: text, delivery: "steer" });
    },
  });
}

export default { id: "agentpost.tui", setup };
