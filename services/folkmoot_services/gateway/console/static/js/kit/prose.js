// Shows text as markdown and JSON as a report. The gateway renders and sanitises both, and only what is in view.
import { post } from "../api.js";
import { drawer } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { asText } from "./format.js";
import { button, copy } from "./parts.js";

const PLAIN = /^(?!\d+[.)])[\p{L}\p{N}][\p{L}\p{N} .,;:!?'"’%()/-]*$/u; // one line that markdown would not change
const BATCH_CHARS = 200000; // as the gateway's limit on one request
const BATCH_PAUSE_MS = 30;
const RETRY_MS = 5000;

const values = new WeakMap();
const rendered = new Map(); // so that a view which is drawn again does not flicker
const due = new Set();
let timer;

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) due.add(target);
      else due.delete(target);
      if (!target.isConnected) watcher.unobserve(target);
    }
    timer ??= setTimeout(renderDue, BATCH_PAUSE_MS);
  },
  { rootMargin: "600px", scrollMargin: "600px" },
);

/** It is plain text until it has been rendered, and stays so if it is too long to be. */
export function prose(value) {
  const text = asText(value);
  const element = h(".prose.plain", text);
  if (rendered.has(JSON.stringify(value))) show(element, rendered.get(JSON.stringify(value)));
  else if (text.trim() && text.length < BATCH_CHARS && !PLAIN.test(text)) {
    values.set(element, { value, size: text.length });
    watcher.observe(element);
  }
  return element;
}

async function renderDue() {
  let room = BATCH_CHARS;
  const batch = [...due].slice(0, 200).filter((element) => (room -= values.get(element).size) >= 0);
  let pause = BATCH_PAUSE_MS;
  try {
    const asked = batch.map((element) => values.get(element).value);
    const { html } = batch.length ? await post("/console/render", { values: asked }) : {};
    if (rendered.size > 1000) rendered.clear();
    for (const [index, element] of batch.entries()) {
      rendered.set(JSON.stringify(asked[index]), html[index]);
      show(element, html[index]);
    }
  } catch (error) {
    if (error.passing) pause = RETRY_MS;
  }
  if (pause !== RETRY_MS) for (const element of batch) due.delete(element), watcher.unobserve(element);
  timer = due.size ? setTimeout(renderDue, pause) : undefined;
}

// The only place where a string becomes markup.
function sanitised(element, html) {
  element.innerHTML = html;
  return element;
}

function show(element, html) {
  if (html == null) return; // it took the gateway too long, and stays plain
  sanitised(element, html).classList.remove("plain");
  for (const block of element.querySelectorAll("pre")) equipCode(block);
  for (const grid of element.querySelectorAll("table.chartable")) equipTable(grid);
}

function equipCode(block) {
  const code = block.textContent;
  const language = block.dataset.language ?? "";
  const isPage = /^(html|svg)$/i.test(language) || /^\s*<(!doctype html|html|svg)\b/i.test(code);
  const frame = h(
    ".code",
    h(
      "header",
      h("span", language || "text"),
      isPage && button("Preview", () => preview(code), { symbol: "eye", kind: "quiet" }),
      button("Copy", () => copy(code), { symbol: "copy", kind: "quiet" }),
    ),
  );
  block.tabIndex = 0;
  block.replaceWith(frame);
  frame.append(block);
}

function equipTable(grid) {
  const [columns, ...rows] = [...grid.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const place = h("div");
  const draw = async () => place.replaceWith(await charts(columns, rows));
  grid.parentElement.after(fill(place, button("Show as a chart", draw, { symbol: "chart", kind: "quiet" })));
}

async function charts(columns, rows) {
  const { html } = await post("/console/charts", { columns, rows });
  if (html == null) throw new Error("This table takes too long to chart.");
  return sanitised(h(".charts"), html);
}

function preview(html) {
  const frame = h("iframe.preview", { src: "/console/preview", sandbox: "allow-scripts", title: "Preview" });
  const scripts = h("input", { type: "checkbox" });
  const send = () => frame.contentWindow.postMessage({ html, scripts: scripts.checked }, "*");
  frame.addEventListener("load", send, { once: true });
  scripts.addEventListener("change", send);
  const note = h("span.muted", "Sandboxed: it can load nothing, and cannot see the console.");
  drawer("Preview", h(".toolbar", note, h("label.check", scripts, "Run its scripts")), frame);
}
