"use strict";
// Brings the page up to date in place, so that selections, the focus and clicks survive.

/** @type {WeakMap<Element, unknown[]>} */
const sectionKeys = new WeakMap();

/** @param {Node} node */
function identityOf(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") ?? "" : ""}`;
}

/** @param {Element} old @param {Element} fresh */
function updateAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The security policy refuses the attribute, and not the property.
    if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
}

/**
 * A drawing has listeners of its own, and so is replaced.
 * @param {Element} old @param {Element} fresh
 */
function replaceDrawing(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  old.replaceWith(fresh);
  if (!focused) return;
  const links = /** @type {NodeListOf<HTMLElement>} */ (fresh.querySelectorAll("a"));
  [...links].find((one) => one.getAttribute("href") === focused.getAttribute("href"))
    ?.focus({preventScroll: true});
}

/** @param {Node} old @param {Node} fresh */
function updateNode(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (fresh.matches(".drawing")) {
    replaceDrawing(old, fresh);
  } else {
    updateAttributes(old, fresh);
    if (!fresh.hasAttribute("data-since")) updateChildren(old, [...fresh.childNodes]);
  }
}

/** @param {Element} parent @param {Node[]} children */
function updateChildren(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = spare.get(identityOf(node)) ?? [];
    spare.set(identityOf(node), alike);
    alike.push(node);
  }
  const kept = children.map((node) => spare.get(identityOf(node))?.pop());
  [...spare.values()].flat().forEach((node) => node.remove());
  let next = parent.firstChild;
  children.forEach((fresh, index) => {
    const old = kept[index];
    if (old && old === next) next = old.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) updateNode(old, fresh);
  });
}

/** @param {Section[]} sections */
function show(sections) {
  const main = element("main");
  if (sections.map(({id}) => id).join() !== [...main.children].map(({id}) => id).join()) {
    main.replaceChildren(...sections.map(({id}) => html("section", {id})));
  }
  sections.forEach(({key, build}, index) => {
    const node = main.children[index];
    const old = sectionKeys.get(node);
    if (old && key.every((part, at) => part === old[at])) return;
    updateChildren(node, [...html("section", {}, ...build()).childNodes]);
    sectionKeys.set(node, key);
  });
}
