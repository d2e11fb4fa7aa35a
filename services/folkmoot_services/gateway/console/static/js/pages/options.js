// The dialog for a pattern's options, drawn from its schema, and for a run's limits.
import { post } from "../api.js";
import { ask } from "../kit/dialogs.js";
import { h } from "../kit/dom.js";
import { words } from "../kit/format.js";
import { field } from "../kit/parts.js";
import { PRIORITIES } from "../stack.js";

const LIMITS = {
  max_calls: "Calls",
  max_tokens: "Tokens",
  max_cost_usd: "Cost, US$",
  timeout_s: "Time, seconds",
};

const select = (name, choices, chosen, usual) =>
  h(
    "select",
    { name },
    h("option", { value: "" }, usual == null ? "Default" : `Default: ${usual}`),
    choices.map((choice) => h("option", { selected: choice === chosen }, String(choice))),
  );
const number = (name, value, usual) =>
  h("input", { name, type: "number", step: "any", min: 0, value, placeholder: usual ?? "Default" });

const NO_LIMIT = 1e15; // what a run has that is only held to a budget
const reachable = (limit) => (limit < NO_LIMIT ? limit : undefined);

export const limitFields = (limits = {}) =>
  h(
    ".fields",
    Object.entries(LIMITS).map(([name, label]) => field(label, number(name, reachable(limits[name])))),
  );
export const limitsIn = (values) =>
  Object.fromEntries(
    Object.keys(LIMITS)
      .filter((name) => values[name])
      .map((name) => [name, Number(values[name])]),
  );

/** Gives the control and how to read it, or nothing for an option that needs a team file. */
function controlFor(name, declared, value) {
  const schema = { ...declared, ...declared.anyOf?.find(({ type }) => type !== "null") };
  if (schema.enum)
    return [
      select(name, schema.enum, value, schema.default),
      (text) => schema.enum.find((choice) => String(choice) === text),
    ];
  if (schema.type === "boolean")
    return [select(name, [true, false], value, schema.default), (text) => text === "true"];
  if (schema.type === "integer" || schema.type === "number")
    return [number(name, value, schema.default), Number];
  if (schema.type === "string")
    return [h("input", { name, value, placeholder: schema.default ?? "Default" }), String];
  if (schema.items?.type === "string")
    return [
      h("textarea", { name, rows: 2, placeholder: "One a line" }, value?.join("\n")),
      (text) => text.split(/\r?\n/).filter(Boolean),
    ];
}

/** With no `pattern`, the team is fixed and only the priority can be set. */
export function editOptions(pattern, model, present, keep) {
  const controls = Object.entries(pattern?.options ?? {}).flatMap(([name, schema]) => {
    const [control, read] = controlFor(`options.${name}`, schema, present.options?.[name]) ?? [];
    return control
      ? { name, read, element: field(words(name), control, schema.description?.replaceAll("`", "")) }
      : [];
  });
  const content = [
    controls.length > 0 &&
      h(
        ".fields",
        controls.map(({ element }) => element),
      ),
    pattern && [h("h3", "Limits"), limitFields(present.limits)],
    field("Priority", select("priority", PRIORITIES, present.priority, "medium")),
  ];
  ask(
    pattern ? `Options for ${words(pattern.name).toLowerCase()}` : "Options",
    content,
    "Apply",
    async (values) => {
      const given = controls.filter(({ name }) => values[`options.${name}`]);
      const options = Object.fromEntries(
        given.map(({ name, read }) => [name, read(values[`options.${name}`])]),
      );
      const chosen = { options, limits: limitsIn(values), priority: values.priority || undefined };
      const team = pattern && { pattern: pattern.name, model, options, limits: chosen.limits };
      // Only what this dialog can mend keeps it open.
      if (team)
        await post("/v1/validate", { team }).catch((error) =>
          error.code === "missing_key" ? null : Promise.reject(error),
        );
      keep(chosen);
    },
  );
}
