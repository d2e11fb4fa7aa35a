// The forms that answer a run: a question, an approval, or a key that is needed again.
import { refresh } from "../activity.js";
import { post, runPath } from "../api.js";
import { checkedKey, keyHeader, ownKeys } from "../keys.js";
import { fill, h } from "../kit/dom.js";
import { exactly, moment } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { parseJson } from "../kit/json.js";
import { button, field, notice } from "../kit/parts.js";
import { prose } from "../kit/prose.js";
import { can } from "../stack.js";

const KINDS = { question, approval, key };

/** Gives `show(pairs of a run and its question)`. A card that stays is left alone, with what was typed in it. */
export function questionCards(list, origin) {
  const cards = new Map();
  return (pairs) => {
    const open = new Map(pairs.map((pair) => [`${pair[0].id}/${pair[1].id}`, pair]));
    for (const [id, card] of cards) if (!open.has(id)) card.remove(), cards.delete(id);
    for (const [id, [run, asked]] of open)
      if (!cards.has(id)) cards.set(id, list.appendChild(card(run, asked, origin?.(run))));
  };
}

function card(run, asked, origin) {
  const problem = h("div");
  const fields = h("fieldset");
  const settle = async (request) => {
    fields.disabled = true;
    try {
      await request();
      fill(problem);
      refresh();
    } catch (error) {
      fill(problem, notice("bad", error.message));
      fields.disabled = false;
    }
  };
  const answer = (make) => settle(() => post(runPath(run.id, "answer"), { question: asked.id, ...make() }));
  const { symbol, title, content, onsubmit } = KINDS[asked.kind](asked, { answer, settle, run });
  const expiry = asked.expires_at ? h("small", `Open until ${moment(asked.expires_at)}`) : null;
  return h(
    "form.question",
    { "aria-label": title, onsubmit: (event) => (event.preventDefault(), onsubmit?.()) },
    origin,
    h("header", icon(symbol), h("h3", title), expiry),
    fill(fields, content),
    problem,
  );
}

const askerOf = (asked) => [...asked.team, asked.agent].join(" › ");

function question(asked, { answer }) {
  const text = h("textarea", {
    rows: 2,
    required: true,
    "aria-label": "Your answer",
    placeholder: "Your answer",
  });
  const choices = asked.choices?.map((choice) => button(choice, () => answer(() => ({ answer: choice }))));
  const content = [
    prose(asked.text),
    choices?.length ? h("footer", choices) : [text, h("footer", h("button.button.primary", "Answer"))],
  ];
  return {
    symbol: "inbox",
    title: `${askerOf(asked)} asks`,
    content,
    onsubmit: () => answer(() => ({ answer: text.value })),
  };
}

function approval(asked, { answer }) {
  const proposed = exactly(asked.arguments ?? {});
  const edited = h(
    "textarea.mono",
    { rows: Math.min(proposed.split("\n").length, 16), spellcheck: "false", readonly: !can("approve") },
    proposed,
  );
  const reason = h("input", { placeholder: "Reason, if you like", "aria-label": "Reason" });
  const changes = () => {
    if (edited.value === proposed) return {};
    try {
      return { arguments: parseJson(edited.value) };
    } catch (error) {
      throw new Error(`The arguments are not JSON: ${error.message}`);
    }
  };
  const decide = (allowed) => () =>
    answer(() => ({ answer: allowed, reason: reason.value || undefined, ...(allowed && changes()) }));
  const content = [
    field("Arguments", edited),
    can("approve")
      ? h(
          "footer",
          reason,
          button("Deny", decide(false), { symbol: "close" }),
          button("Approve", decide(true), { symbol: "check", kind: "primary" }),
        )
      : h("p.muted", "It waits for a token with the role approve."),
  ];
  return { symbol: "tool", title: `${askerOf(asked)} wants to call ${asked.tool}`, content };
}

function key(asked, { settle, run }) {
  const input = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    "aria-label": `Key for ${asked.key}`,
    placeholder: `Key for ${asked.key}`,
  });
  const send = (given) =>
    settle(() => post(runPath(run.id, "keys"), {}, keyHeader({ [asked.key]: checkedKey(given) })));
  // Never unasked: the run may be someone else's, in a space that this token shares.
  const kept = ownKeys()[asked.key];
  const content = [
    h("p", "The gateway that held it has stopped. The run goes on once it has the same key again."),
    h(
      "footer",
      input,
      h(`button.button${kept ? "" : ".primary"}`, "Send"),
      kept && button("Send my saved key", () => send(kept), { kind: "primary" }),
    ),
  ];
  return {
    symbol: "key",
    title: `This run needs its key for ${asked.key} again`,
    content,
    onsubmit: () => send(input.value),
  };
}
