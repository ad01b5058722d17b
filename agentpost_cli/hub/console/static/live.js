// Keeps the parts marked `data-live` up to date. An update that would disturb the reader waits behind a bar.
import { holdsDraft, restoreDrafts } from "./drafts.js";
import { changesTo } from "./morph.js";

const SHORTEST_PAUSE = 400;
const LONGEST_PAUSE = 5000;
const AGES = "time, [data-age]";
const TARGETS = ".task, .row, .tile, a, button, summary, label, textarea";

const bar = document.getElementById("updates");
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

let waitingPage = null;
let isStale = false;
let isRefreshing = false;
// This counts the pages that were shown on request, so that an older fetch cannot undo one.
let requested = 0;

export async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    const [started, requestedBefore] = [performance.now(), requested];
    // If the hub is away, the sidebar says so, and the stream's return brings the next refresh.
    const page = await fetchPage().catch(() => null);
    if (page && requested === requestedBefore) offer(page);
    // A slow page is fetched less often, so that watching it does not hold up the agents.
    await sleep(Math.min(Math.max(3 * (performance.now() - started), SHORTEST_PAUSE), LONGEST_PAUSE));
  }
  isRefreshing = false;
}

export async function fetchPage() {
  const response = await fetch(location.href);
  if (response.status === 401) location.assign("/login");
  return response.ok ? parse(await response.text()) : null;
}

export function show(page, parts = "[data-live]") {
  requested += 1;
  apply(changesFor(page, parts));
}

function offer(page) {
  const changes = changesFor(page, "[data-live]");
  const isAboutToBeAsked = waitingPage && bar.matches(":hover");
  if (isAboutToBeAsked || changes.some((change) => !isAge(change) && disturbs(change))) {
    waitingPage = page;
    bar.hidden = false;
  } else {
    apply(changes.filter((change) => !change.removed.some(isSelected)));
  }
}

function changesFor(page, parts) {
  return [...document.querySelectorAll(parts)].flatMap((part) => {
    const fresh = page.getElementById(part.id);
    return fresh ? changesTo(part, fresh) : [];
  });
}

function apply(changes) {
  const focused = document.activeElement;
  for (const change of changes) change.apply();
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  restoreDrafts();
  waitingPage = null;
  bar.hidden = true;
}

// Ages change all the time. They move nothing, so they never call for the bar.
function isAge({ node, text }) {
  const withoutAges = (words) => words.replaceAll(/\d+[a-z]\b/g, "");
  return text !== undefined && node.parentElement.matches(AGES) && withoutAges(text) === withoutAges(node.data);
}

function disturbs(change) {
  const { node, attribute, removed } = change;
  // A result that awaits approval is never swapped for another, unless the reader asks.
  if (attribute === "data-version" && node.hasAttribute(attribute)) return true;
  const isInUse = (each) => isSelected(each) || holdsDraft(each) || each.contains(document.activeElement);
  return removed.some(isInUse) || couldMove(change, underPointer());
}

function isSelected(node) {
  return !getSelection().isCollapsed && getSelection().containsNode(node, true);
}

function underPointer() {
  // A finger leaves `:hover` on whatever it touched last.
  const state = matchMedia("(hover: hover)").matches ? ":hover" : ":active";
  return document.querySelector(`main :is(${TARGETS})${state}`);
}

// The page flows downwards, so only a change in or before an element can move it.
function couldMove({ node, isAfter }, element) {
  if (!element) return false;
  if (isAfter && node.contains(element)) return false;
  return element.contains(node) || Boolean(element.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_PRECEDING);
}

bar.addEventListener("click", () => waitingPage && show(waitingPage));
