// The console works without scripts. They add live updates, drafts and notifications.
import { restoreDrafts } from "./drafts.js";
import "./forms.js";
import { refresh } from "./live.js";
import { announce, count } from "./needs.js";

// Ages and the task board change without any event.
const REFRESH_ANYWAY = 5000;

const tabs = new BroadcastChannel("needs");
let stream = null;
let isLeader = false;

function follow() {
  // A browser allows six connections to one host, so of the hidden tabs only the leader keeps its own.
  if (document.hidden && !isLeader) return stream?.close();
  if (stream && stream.readyState !== EventSource.CLOSED) return;
  stream = new EventSource("/console/events");
  stream.addEventListener("needs", ({ data }) => {
    const needs = JSON.parse(data);
    count(needs);
    if (!isLeader) return;
    announce(needs);
    tabs.postMessage(needs);
  });
  stream.addEventListener("ready", () => {
    document.body.dataset.stream = "live";
    update();
  });
  stream.addEventListener("change", update);
  stream.addEventListener("error", () => (document.body.dataset.stream = "lost"));
}

function update() {
  if (!document.hidden && document.querySelector("[data-live]")) refresh();
}

function keepUp() {
  follow();
  update();
}

// One tab leads until it closes. Plain HTTP beyond loopback has no locks, and so no leader.
navigator.locks?.request("leader", () => {
  isLeader = true;
  follow();
  return new Promise(() => {});
});
tabs.addEventListener("message", ({ data }) => count(data));
document.addEventListener("visibilitychange", keepUp);
setInterval(keepUp, REFRESH_ANYWAY);
document.querySelector(".sidebar [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
restoreDrafts();
follow();
