// Works out the smallest changes that turn part of the page into a fresh copy of it. Nodes that stay are
// never replaced, so they keep their focus, their scroll position and what was typed into them.

// Returns changes as {node, apply}. `node` is the first that the change touches, or the one before its place.
// `removed` lists the nodes that it takes away, and `isAfter` says that it only adds something after `node`.
export function changesTo(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    return old.data === fresh.data ? [] : [{ node: old, removed: [old], text: fresh.data, apply: () => (old.data = fresh.data) }];
  }
  // Each rendering has a new key, but a form keeps its own until it is sent.
  if (old.matches("[name=key]") || old.isEqualNode(fresh)) return [];
  return [...attributeChanges(old, fresh), ...childChanges(old, fresh)];
}

function attributeChanges(old, fresh) {
  const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open");
  return [...names]
    .filter((name) => old.getAttribute(name) !== fresh.getAttribute(name))
    .map((name) => ({
      node: old,
      attribute: name,
      removed: [],
      apply: () => (fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name)),
    }));
}

function childChanges(old, fresh) {
  const present = byKey(old);
  const pairs = [...byKey(fresh)].map(([key, node]) => [present.get(key), node]);
  const inner = pairs.flatMap(([kept, node]) => (kept ? changesTo(kept, node) : []));
  const before = [...old.childNodes];
  const after = pairs.map(([kept, node]) => kept ?? node);
  const differs = before.findIndex((node, index) => node !== after[index]);
  if (differs < 0 && before.length === after.length) return inner;

  const staying = new Set(after);
  const removed = before.filter((node) => !staying.has(node));
  const apply = () => {
    for (const node of removed) node.remove();
    after.forEach((node, index) => old.childNodes[index] === node || old.insertBefore(node, old.childNodes[index] ?? null));
  };
  return [...inner, { node: before[differs] ?? old.lastChild ?? old, isAfter: differs < 0, removed, apply }];
}

// An element is known by its id or key, or else by its kind and its place. Text is known by the node before it.
function byKey(parent) {
  const nodes = new Map();
  const counts = new Map();
  let key = "";
  for (const node of parent.childNodes) {
    if (node.nodeType === Node.ELEMENT_NODE) {
      const kind = node.getAttribute("id") ?? node.dataset.key ?? `${node.nodeName} ${node.classList[0]} ${node.getAttribute("action")}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      key = `${kind} ${counts.get(kind)}`;
    } else {
      key += " text";
    }
    nodes.set(key, node);
  }
  return nodes;
}
