import { activity } from "../activity.js";
import { get } from "../api.js";
import { h, redrawn } from "../kit/dom.js";
import { cost, count, duration, plural, tokens, words } from "../kit/format.js";
import { badge, empty, figure, heading, meter, notice, table } from "../kit/parts.js";
import { addUsage, noUsage } from "../run/state.js";
import { can, PRIORITIES } from "../stack.js";

const STATUSES = ["running", "queued", "waiting", "parked", "completed", "failed", "exhausted", "cancelled"];
const RUNS_COUNTED = 200;
const AMOUNTS = { max_cost_usd: cost, max_tokens: tokens, max_calls: (n) => plural(n, "call") };

export async function fleetPage(_, signal) {
  if (!can("admin"))
    return empty(
      "fleet",
      "The fleet is for admins",
      "It shows the whole stack, so it needs a token with the role admin.",
    );
  const body = h(".fleet");
  const draw = redrawn(body, fleet);
  let shown;
  const read = async () => {
    const [stats, agents, { runs }] = await Promise.all([
      get("/v1/stats", {}, signal),
      get("/v1/agents", {}, signal),
      get("/v1/runs", { limit: RUNS_COUNTED }, signal),
    ]);
    draw((shown = { stats, agents, spend: spendByPattern(runs) }));
  };
  await read();
  activity.addEventListener(
    "change",
    () => read().catch(({ message }) => draw({ ...shown, problem: message })),
    { signal },
  );
  return h(
    ".page",
    h(".sheet.wide", heading("Fleet", "Workers, queues and spend of the whole stack."), body),
  );
}

function spendByPattern(runs) {
  return [
    ...Map.groupBy(
      runs.filter((run) => run.usage),
      (run) => run.pattern,
    ),
  ]
    .map(([pattern, rows]) => {
      const sum = noUsage();
      for (const row of rows) addUsage(sum, row.usage);
      return { pattern, runs: rows.length, tokens: sum.input_tokens + sum.output_tokens, ...sum };
    })
    .sort((one, other) => other.tokens - one.tokens);
}

function fleet({ stats, agents, spend, problem }) {
  const part = (title, note, content) => h("section", h("h2", title, note && h("small", note)), content);
  const depth = (n) => (n ? h("strong", count(n)) : h("span.faint", "0"));
  const waiting = (depths) => PRIORITIES.map((priority) => depth(depths[priority]));
  const staffed = (n) => (n ? count(n) : badge("waiting", "None"));
  const mostTokens = Math.max(...spend.map((row) => row.tokens));
  const tools = [...agents.tools, ...agents.agents];
  return [
    problem && notice("bad", "These figures may be out of date", problem),
    agents.warnings.map((warning) => notice("warn", warning)),
    stats.cool_downs.map(({ model, left_s: left }) =>
      notice("warn", `${model} is rate-limited`, `It cools down for another ${duration(left)}.`),
    ),
    stats.set_aside > 0 &&
      notice("warn", `${plural(stats.set_aside, "message")} set aside`, "folkmoot resubmit sends one again."),
    h(
      "dl.figures",
      // Any other status, such as rejected, gets a tile once a run has it.
      [...new Set([...STATUSES, ...Object.keys(stats.runs)])].map((status) =>
        figure(words(status), count(stats.runs[status] ?? 0)),
      ),
    ),
    part(
      "Queues",
      "what waits, by priority",
      table(
        ["Queue", "Workers", ...PRIORITIES.map(words)],
        [
          ["Runs to admit", "", ...waiting(stats.queued_runs)],
          ...stats.queues.map((queue) => [
            h("code", queue.name),
            staffed(queue.workers),
            ...waiting(queue.depth),
          ]),
        ],
      ),
    ),
    part(
      "Workers",
      null,
      table(
        ["Service", "Process", "Serves", "Steps in hand"],
        agents.services.map((one) => [
          one.name,
          h("code", one.holder),
          one.queues.join(", ") || "–",
          depth(one.load),
        ]),
      ),
    ),
    part(
      "Spend",
      `of the runs that have ended among the newest ${RUNS_COUNTED}`,
      spend.length
        ? table(
            ["Pattern", "Runs", "Calls", "Tokens", "Share", "Cost"],
            spend.map((row) => [
              words(row.pattern),
              count(row.runs),
              count(row.calls),
              count(row.tokens),
              meter(row.tokens / mostTokens),
              cost(row.cost_usd),
            ]),
          )
        : h("p.muted", "No run has ended yet."),
    ),
    stats.budgets.length > 0 &&
      part(
        "Budgets",
        null,
        table(["Budget", "Per", "Spent", "Share", "Limit"], stats.budgets.map(budgetRow)),
      ),
    tools.length > 0 &&
      part(
        "Tools and custom agents",
        null,
        table(
          ["Name", "Workers", "Succeeded", "Failed", "Mean time"],
          tools.map(({ name, workers, record }) => [
            h("code", name),
            count(workers.length),
            count(record.successes),
            count(record.failures),
            record.mean_s ? duration(record.mean_s) : "–",
          ]),
        ),
      ),
  ];
}

function budgetRow({ name, per, limit, most, spent }) {
  const amount = AMOUNTS[limit] ?? count;
  return [
    name,
    per,
    amount(spent),
    meter(spent / most, { "data-tone": spent >= most ? "bad" : spent >= 0.8 * most && "warn" }),
    amount(most),
  ];
}
