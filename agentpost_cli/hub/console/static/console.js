// The console works without scripts. They add live updates, drafts and notifications.
import { restoreDrafts } from "./drafts.js";
import "./forms.js";
import { refresh } from "./live.js";

// Ages and the task board change without any event.
const REFRESH_ANYWAY = 5000;

let stream = null;

function follow() {
  stream?.close();
  // A browser allows six connections to one host, so a hidden tab gives up its own.
  if (document.hidden) return;
  stream = new EventSource("/observe/events");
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

document.addEventListener("visibilitychange", follow);
setInterval(() => {
  if (stream?.readyState === EventSource.CLOSED) follow();
  update();
}, REFRESH_ANYWAY);
document.querySelector(".sidebar [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
restoreDrafts();
follow();
