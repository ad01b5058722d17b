// Sends forms without leaving the page, so that a refusal loses nothing and a success keeps your place.
import { forgetDraft } from "./drafts.js";
import { fetchPage, parse, show } from "./live.js";

const notice = document.getElementById("notice");
const busy = new WeakSet();

function tell(text, tone) {
  notice.className = `notice ${tone}`;
  notice.setAttribute("role", tone === "bad" ? "alert" : "status");
  notice.firstElementChild.textContent = text;
  notice.hidden = !text;
}

async function submit(form) {
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  if (!response.ok) {
    const { message } = (await response.json()).error;
    // The usual cause is a change that the page has yet to show.
    const page = response.status === 401 ? null : await fetchPage();
    if (page) show(page);
    return tell(message, "bad");
  }
  const [page, address] = [parse(await response.text()), new URL(response.url)];
  const text = page.getElementById("notice")?.firstElementChild.textContent ?? "";
  forgetDraft(form);
  if (address.pathname !== location.pathname) {
    if (address.pathname === "/login") sessionStorage.clear();
    sessionStorage.setItem("notice", text);
    address.searchParams.delete("done");
    return location.assign(address);
  }
  form.closest("details")?.removeAttribute("open");
  form.reset();
  if (form.elements.key) form.elements.key.value = crypto.getRandomValues(new Uint32Array(3)).join("-");
  show(page, "main");
  tell(text, "good");
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (busy.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  busy.add(form);
  tell("", "");
  await submit(form).catch(() => tell("The hub did not answer. It is safe to try again.", "bad"));
  busy.delete(form);
});

document.addEventListener("click", async (event) => {
  const { target } = event;
  // By the second click of a double click, another button may have taken the first one's place.
  if (event.detail > 1 && target.closest("button, summary")) return event.preventDefault();
  if (target.closest("#notice button")) return tell("", "");
  const reply = target.closest("details:not([open]) > summary")?.parentElement;
  if (reply) return requestAnimationFrame(() => reply.querySelector("textarea").focus());
  const field = target.dataset?.copy && document.getElementById(target.dataset.copy);
  if (!field) return;
  field.select();
  // Plain HTTP beyond loopback has no clipboard, and the selection has to do.
  await navigator.clipboard?.writeText(field.value);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

if (sessionStorage.getItem("notice")) tell(sessionStorage.getItem("notice"), "good");
sessionStorage.removeItem("notice");
