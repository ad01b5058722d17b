// Counts what needs you in the tab's title, and gives one notification for each new item that stays.

const STAYS_FOR = 4000;
// After so long a silence the console was closed, and what came meanwhile is already on the page.
const CLOSED_AFTER = 60_000;
const TOLD = 0;

const offer = document.getElementById("notify");
// Browsers give notifications only to HTTPS and to loopback.
const permission = () => (isSecureContext && window.Notification?.permission) || "denied";

export function count(needs) {
  const { length } = Object.keys(needs);
  document.title = (length ? `(${length}) ` : "") + document.querySelector("title").dataset.plain;
  const badge = document.getElementById("need-count");
  Object.assign(badge, { textContent: length, hidden: !length });
}

// Only the leading tab calls this. Its record is shared, so the next leader repeats nothing.
export function announce(needs) {
  const now = Date.now();
  const record = JSON.parse(localStorage.getItem("needs"));
  const wasOpen = record && now - record.time < CLOSED_AFTER;
  const since = {};
  const due = [];
  for (const [id, description] of Object.entries(needs)) {
    since[id] = wasOpen ? (record.since[id] ?? now) : TOLD;
    if (since[id] === TOLD || now - since[id] < STAYS_FOR) continue;
    since[id] = TOLD;
    due.push(description);
  }
  localStorage.setItem("needs", JSON.stringify({ time: now, since }));
  if (!due.length || permission() !== "granted") return;
  const body = due.length > 1 ? `${due[0]}, and ${due.length - 1} more` : due[0];
  new Notification("AgentPost needs you", { body }).onclick = () => {
    focus();
    location.assign("/");
  };
}

offer.hidden = permission() !== "default";
offer.addEventListener("click", async () => (offer.hidden = (await Notification.requestPermission()) !== "default"));
