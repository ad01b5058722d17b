// What is typed into a form marked `data-draft` lasts as long as the tab, across reloads and other pages.

const fieldsOf = (form) => form.querySelectorAll("textarea, select, input:not([type=hidden])");
const propertyOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const nameOf = (form) => `draft ${form.dataset.draft}`;

export function restoreDrafts() {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const draft = JSON.parse(sessionStorage.getItem(nameOf(form)));
    if (!draft) continue;
    // With its key, a draft whose send was never confirmed still goes only once.
    form.elements.key.value = draft.key;
    for (const field of fieldsOf(form)) {
      const property = propertyOf(field);
      if (!(field.name in draft) || field[property] === draft[field.name]) continue;
      field[property] = draft[field.name];
      form.closest("details")?.setAttribute("open", "");
    }
  }
}

export function forgetDraft(form) {
  sessionStorage.removeItem(nameOf(form));
}

export function holdsDraft(node) {
  return [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value);
}

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.dataset.draft) return;
  if (!holdsDraft(form)) return forgetDraft(form);
  const typed = [...fieldsOf(form)].map((field) => [field.name, field[propertyOf(field)]]);
  sessionStorage.setItem(nameOf(form), JSON.stringify({ ...Object.fromEntries(typed), key: form.elements.key.value }));
});
