// The gateway's HTTP API.
import { keyHeader } from "./keys.js";
import { parseJson } from "./kit/json.js";

class ApiError extends Error {
  /** `passing`: the same request may well succeed later. */
  constructor({ code, message }, passing) {
    super(message);
    Object.assign(this, { code, passing });
  }
}

export const runPath = (id, ...more) => `/v1/runs/${[id, ...more].map(encodeURIComponent).join("/")}`;

const withQuery = (path, query) =>
  `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""))}`;

async function request(path, options) {
  let response, text;
  try {
    response = await fetch(path, options);
    text = await response.text();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError({ code: "offline", message: "The gateway cannot be reached." }, true);
  }
  if (response.status === 401)
    location.replace(`/signin?${new URLSearchParams({ next: `/${location.hash}` })}`);
  const body = response.headers.get("content-type")?.includes("json") ? parseJson(text) : null;
  if (response.ok) return body;
  const error = body?.error ?? {
    code: "http",
    message: `The gateway answered with status ${response.status}.`,
  };
  throw new ApiError(error, response.status >= 500 || response.status === 429);
}

export const get = (path, query = {}, signal = undefined) => request(withQuery(path, query), { signal });
export const remove = (path) => request(path, { method: "DELETE" });
export const post = (path, body = {}, headers = {}) =>
  request(path, {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...headers },
  });

/** For the requests that need this browser's own keys, and no others. */
export const postWithKeys = (path, body) => post(path, body, keyHeader());

/** Ends with the run, when `signal` is aborted, or when the connection is lost. */
export function stream(path, query, onevent, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const source = new EventSource(withQuery(path, query));
    const close = () => resolve(source.close());
    source.onmessage = ({ data }) => {
      const event = parseJson(data);
      onevent(event);
      if (event.type === "run_ended") close();
    };
    source.onerror = close;
    signal.addEventListener("abort", close);
  });
}

/** Made here, so that a request which is sent twice starts one run. */
export const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
