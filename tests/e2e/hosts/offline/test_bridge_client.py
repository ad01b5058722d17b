"""`bridge.mjs` in Node, with a real bridge and no host."""

from agentpost_cli.hosts.bridge.plugin import client

IMPATIENT_PLUGIN = """
import { connect } from "./bridge.mjs";
const bridge = connect("toy"), session = "one", patient = setTimeout;
globalThis.setTimeout = (giveUp) => queueMicrotask(giveUp);
const prompt = bridge.ask("prompt", { session });
globalThis.setTimeout = patient;
console.log(JSON.stringify(await prompt));
await bridge.ask("seen", { session });
console.log((await bridge.ask("step", { session })).text);
bridge.close();
"""


def test_a_notice_that_came_too_late_comes_with_the_next_step(stage):
    stage.set_up("pi", "worker")
    token = stage.send()
    (stage.project / "bridge.mjs").write_text(client())
    (stage.project / "plugin.mjs").write_text(IMPATIENT_PLUGIN)
    prompt, step = stage.run("node", "plugin.mjs").stdout.split("\n", 1)
    assert (prompt, token in step) == ('{"text":""}', True)
