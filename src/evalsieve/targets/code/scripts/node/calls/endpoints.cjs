// Tells model calls from an application's other requests. evalsieve_calls/endpoints.py is its twin.
"use strict";

const rules = require("../../evalsieve_calls/endpoints.json");

const [MODEL_PATH, SHARED_PATH, FREE_PATH] = ["model_paths", "shared_paths", "free_paths"].map(
  (name) => new RegExp(`(${rules[name].join("|")})$`),
);
const PROVIDER_HOST = new RegExp(`^(${rules.provider_hosts.join("|")})$`);
const STREAMING_PATH = new RegExp(`(${rules.streaming_paths.join("|")})$`);

exports.DATABASE_PATH = new RegExp(rules.database_paths.join("|"));
exports.GRPC_METHOD = new RegExp(`^(${rules.grpc_methods.join("|")})$`);

/** Whether a request whose body cannot be seen, such as a WebSocket's, is to a model's API. */
exports.leadsToAModel = (url, baseUrls) => {
  const { pathname, search } = new URL(url);
  const isStreaming = STREAMING_PATH.test(pathname.replace(/\/+$/, ""));
  if (isStreaming && (search.includes("model=") || pathname.includes("/v1/"))) return true;
  return exports.recognise(url, Buffer.alloc(0), baseUrls) !== null;
};

/** Returns the origin, path and kind of a POST, or null if it has nothing to do with a model. */
exports.recognise = (url, body, baseUrls) => {
  const { origin, host, pathname } = new URL(url);
  const path = pathname.replace(/\/+$/, "");
  const endpoint = (name, kind) => ({ origin, path: name, kind });
  const model = MODEL_PATH.exec(path);
  if (model) return endpoint(model[0], "model");
  const request = jsonObject(body);
  const isProvider =
    PROVIDER_HOST.test(host) || baseUrls.some((base) => (origin + path).startsWith(base.replace(/\/*$/, "/")));
  const free = FREE_PATH.exec(path);
  if (free) return isProvider || "model" in request ? endpoint(free[0], "provider") : null;
  const name = (!path.includes("/threads/") && SHARED_PATH.exec(path)?.[0]) || "";
  if (typeof request.model === "string" && rules.input_keys.some((key) => key in request)) {
    return endpoint(name, "model");
  }
  if (isProvider) return endpoint(name, name ? "model" : "provider");
  const first = (request.messages ?? request.contents)?.[0];
  return first?.role || first?.parts || (name && "model" in request) ? endpoint(name, "possible") : null;
};

function jsonObject(body) {
  try {
    return /^\s*\{/.test(body.toString("latin1", 0, 256)) ? JSON.parse(body) : {};
  } catch {
    return {};
  }
}
