// AgentPost in OpenCode 1's terminal: it wakes the conversation on screen.
import { chosenAgent, follow } from "./shared.js";

async function tui(api) {
  const { client, state, route } = api;
  let agents = [];
  client.app.agents().then(({ data }) => (agents = data.map((each) => each.name))).catch(() => {});
  const rootOf = (session) => (session?.parentID ? rootOf(state.session.get(session.parentID)) : session);
  let chosenAtHome;
  const stop = follow({
    current() {
      if (!agents.length) return;
      if (route.current.name === "home") return { folder: state.path.directory };
      const session = rootOf(state.session.get(route.current.params?.sessionID));
      return session && { session: session.id, folder: session.directory };
    },
    async open() {
      chosenAtHome = chosenAgent(api.renderer, agents);
      route.navigate("session", { sessionID: (await client.session.create({})).data.id });
    },
    async wake({ session: sessionID, text }) {
      // A prompt that names no agent leaves Plan mode, and one with no variant loses the reasoning level.
      const { agent: last = chosenAtHome, model } = state.session.get(sessionID);
      const agent = chosenAgent(api.renderer, agents) ?? last;
      const parts = [{ type: "text", text, metadata: { agentpost: true } }];
      await client.session.promptAsync({ sessionID, agent, variant: model?.variant, parts }, { throwOnError: true });
    },
  });
  api.lifecycle.onDispose(stop);
}

// With `setup`, OpenCode 2 passes over this plugin after an upgrade, instead of reporting it as broken.
export default { id: "agentpost1.tui", tui, setup() {} };
