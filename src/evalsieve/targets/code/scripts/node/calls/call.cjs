// One observed model call, which writes its progress to the log. recording/exchange.py reads it.
"use strict";

const { append } = require("../log.cjs");
const { emit } = require("../events.cjs");
const { DATABASE_PATH, leadsToAModel, recognise } = require("./endpoints.cjs");

const settings = JSON.parse(process.env.EVALSIEVE_CALLS);
const prefix = `${process.pid}-${Math.random().toString(36).slice(2)}`; // threads share a process id
const compressed = new Set(); // calls whose bodies are held back, to be decoded in one piece
const now = Date.now; // before an application fakes it
const [LARGE, TOO_LARGE] = [2 ** 18, 2 ** 23]; // a request's bytes: before, and after, its files are left out
let count = 0;

/** Runs `action` and swallows its error, since a fault here must not break the application. */
function safely(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const isOurProxy = (url) => settings.own_urls.some((own) => url.startsWith(own));

/** Returns where a POST goes, if it concerns a model. */
function endpointOf(url, body) {
  if (isOurProxy(url)) return null; // it has its own record
  return safely(() => recognise(url, body, settings.base_urls));
}

/** Tells the trace of a request that is not a model's. Only the origin is noted, since the rest may hold a key. */
function traceRequest(method, url) {
  const { origin, pathname } = new URL(url);
  if (!isOurProxy(url) && !DATABASE_PATH.test(pathname)) emit("request", `${method} ${origin}`);
}

/** Returns a body that can be seen without using it up, and null for any other. */
function bytesOf(body, encoding) {
  if (typeof body === "string") return Buffer.from(body, typeof encoding === "string" ? encoding : "utf8");
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  return body instanceof ArrayBuffer ? Buffer.from(body) : null;
}

/** Replaces each string of base64 by its length, since a file is not worth passing through the log. */
function withoutFiles(body) {
  const encoded = /(?<=[",])[A-Za-z0-9+/]{4000}[A-Za-z0-9+/]*=*(?=")/g;
  const text = body.toString("latin1").replace(encoded, (found) => `[${found.length} characters left out]`);
  return Buffer.from(text, "latin1");
}

/** Calls `observe` with the arguments of each call of an object's method, before the method runs. */
function spy(object, name, observe) {
  const method = object[name];
  if (typeof method !== "function") return;
  const value = function (...parameters) {
    safely(() => observe.apply(this, parameters));
    return method.apply(this, parameters);
  };
  Object.defineProperty(object, name, { value, writable: true, configurable: true });
}

/** Ends a rehearsal at its model call. A reply or an error would be cached, retried or reported. */
function stop(body) {
  append(settings.stop_log, ["stop", body ? withoutFiles(body).toString() : ""]);
  process.kill(0, "SIGKILL"); // each sample has a process group of its own
}

/** Notes that a model is reached in a way that cannot be recorded. With a `url`, only if that is a model's. */
function noteUnrecorded(protocol, url) {
  if (url && !leadsToAModel(url, settings.base_urls)) return;
  safely(() => emit("model", ""));
  if (settings.stop_log) stop();
  append(settings.log, ["unrecorded", "start", ["", "", protocol, "", 0]]);
}

class Call {
  #id = `${prefix}-${count++}`;
  #open = true;
  #encoding = "";
  #pieces = [];

  /** Returns a call if the POST is a model's. */
  static begin(url, body) {
    const endpoint = endpointOf(url, body);
    const isModel = endpoint && endpoint.kind !== "possible";
    safely(() => (isModel ? emit("model", new URL(url).origin) : traceRequest("POST", url)));
    if (endpoint && settings.stop_log) stop(body);
    if (!isModel) return null;
    const hash = require("node:crypto").createHash("sha256").update(url);
    if (body.toString("latin1", 0, 2) !== "--") hash.update(body); // a form differs on each retry
    const call = new Call();
    call.#log("start", endpoint.origin, endpoint.path, endpoint.kind, hash.digest("hex"), now() / 1000, true);
    if (endpoint.kind === "model" && /^\s*\{/.test(body.toString("latin1", 0, 100))) {
      const kept = body.length > LARGE ? safely(() => withoutFiles(body)) : body;
      if (kept?.length <= TOO_LARGE) call.#log("request", kept.toString("base64"));
    }
    return call;
  }

  /** Notes the reply's head. The names in `headers` are in lower case. */
  reply(status, headers) {
    const kept = settings.headers.filter((name) => name in headers).map((name) => [name, String(headers[name])]);
    this.#log("reply", status, Object.fromEntries(kept));
    this.#encoding = String(headers["content-encoding"] ?? "").toLowerCase().replace("identity", "");
    if (this.#encoding) compressed.add(this);
  }

  data(piece) {
    if (this.#encoding) this.#pieces.push(Buffer.from(piece));
    else this.#log("data", bytesOf(piece).toString("base64"));
  }

  end(how = "end", ...details) {
    if (compressed.delete(this)) {
      const plain = safely(() => decompress(this.#encoding, Buffer.concat(this.#pieces)));
      if (plain) this.#log("data", plain.toString("base64"));
      else if (how !== "error") how = "unreadable";
    }
    this.#log(how, ...details);
    this.#open = false;
  }

  /** Notes the kind of error alone, since its text may quote the request. */
  fail(error) {
    const code = typeof error?.code === "string" ? error.code : "";
    const timedOut = [error, error?.cause].some((one) => /time(d.?)?out/i.test(`${one?.name} ${one?.code}`));
    if (timedOut) this.end("error", "timed out");
    else if (/^(E[A-Z_]+|UND_ERR_(?!ABORT).*|HPE_.*|.*CERT.*)$/.test(code)) this.end("error", code);
    else this.end("stop"); // an application can abort with any value
  }

  #log(event, ...details) {
    if (this.#open) safely(() => append(settings.log, [this.#id, event, details]));
  }
}

/** Decodes as much as there is, since a stream may have been left half way. */
function decompress(encoding, data) {
  const zlib = require("node:zlib");
  const { BROTLI_OPERATION_FLUSH, Z_SYNC_FLUSH, ZSTD_e_flush } = zlib.constants;
  if (encoding === "br") return zlib.brotliDecompressSync(data, { finishFlush: BROTLI_OPERATION_FLUSH });
  if (encoding === "zstd") return zlib.zstdDecompressSync(data, { finishFlush: ZSTD_e_flush });
  return zlib.unzipSync(data, { finishFlush: Z_SYNC_FLUSH });
}

process.on("exit", () => compressed.forEach((call) => call.end("stop")));

module.exports = { Call, bytesOf, noteUnrecorded, safely, settings, spy, traceRequest };
