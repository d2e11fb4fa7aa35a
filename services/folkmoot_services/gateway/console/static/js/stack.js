// Who the user is and what the stack offers, read once.
import { get } from "./api.js";
import { acceptKeys } from "./keys.js";

export const PRIORITIES = ["critical", "high", "medium", "low", "background"];
export const stack = {};
export const can = (role) => stack.me.roles.includes(role);

export async function readStack() {
  const [me, { patterns }, teams, models] = await Promise.all(
    ["me", "patterns", "teams", "providers/models"].map((what) => get(`/v1/${what}`)),
  );
  // These take a model and limits, as a pattern does.
  const shipped = teams.shipped.map((name) => ({ name, options: {} }));
  Object.assign(stack, {
    me,
    patterns,
    shipped,
    teams: teams.teams,
    inlineTeams: teams.inline_teams,
    models,
  });
  acceptKeys(models.key_names);
}
