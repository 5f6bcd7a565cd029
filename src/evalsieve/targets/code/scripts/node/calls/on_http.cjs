// Observes the http, https and http2 modules, on which axios, node-fetch and the AWS SDK run.
"use strict";

const { Call, bytesOf, noteUnrecorded, safely, settings, spy, traceRequest } = require("./call.cjs");
const { GRPC_METHOD } = require("./endpoints.cjs");

/** Returns the URL of an http or https request, which may go through a proxy. */
function urlOf(request) {
  if (!request.path.startsWith("/")) return request.path;
  return `${request.protocol}//${request.getHeader("host") ?? request.host}${request.path}`;
}

/** Calls `onRequest` with the stream and the URL of each HTTP/2 POST. */
function onHttp2Post(onRequest) {
  const http2 = require("node:http2");
  const { connect } = http2;
  http2.connect = function (authority, ...rest) {
    const session = connect.call(this, authority, ...rest);
    const { request } = session;
    session.request = function (headers, ...options) {
      const send = () => request.call(this, headers, ...options);
      if (headers?.[":method"] !== "POST") return send();
      if (String(headers["content-type"]).startsWith("application/grpc")) {
        if (GRPC_METHOD.test(headers[":path"])) safely(() => noteUnrecorded("gRPC"));
        return send();
      }
      return onRequest(String(authority.origin ?? authority).replace(/\/$/, "") + headers[":path"], send);
    };
    return session;
  };
  Object.setPrototypeOf(http2.connect, connect); // keeps its promisified form
}

/** A request that is still being written. Its call begins with its end, or with whatever comes first. */
class Outgoing {
  #url;
  #pieces = [];
  #call;

  constructor(url) {
    this.#url = url;
  }

  write(piece, encoding) {
    const bytes = bytesOf(piece, encoding);
    if (bytes && settings.stop_log) Call.begin(this.#url, bytes); // it must not wait for the end
    // Only JSON is looked into, so an upload need not be kept.
    if (bytes && this.#pieces && (this.#pieces[0]?.[0] ?? 0x7b) === 0x7b) this.#pieces.push(bytes);
  }

  get call() {
    if (this.#pieces) this.#call = Call.begin(this.#url, Buffer.concat(this.#pieces));
    this.#pieces = null;
    return this.#call;
  }
}

const outgoing = new WeakMap();

function observed(request) {
  if (request.method !== "POST") return null;
  if (outgoing.has(request)) return outgoing.get(request);
  const sent = new Outgoing(urlOf(request));
  let replied = false;
  let timedOut = false;
  outgoing.set(request, sent);
  const stop = (error) => (timedOut ? sent.call?.end("error", "timed out") : sent.call?.fail(error));
  spy(request, "destroy", (error) => (replied || error) && stop(error));
  spy(request, "emit", (event, value) => {
    if (event === "timeout") timedOut = true;
    if (event === "error") stop(value);
    if (event !== "response" || !sent.call) return;
    replied = true;
    sent.call.reply(value.statusCode, value.headers);
    spy(value, "push", (piece) => (piece === null ? value.complete && sent.call.end() : sent.call.data(piece)));
    spy(value, "destroy", stop);
  });
  return sent;
}

function observeHttp2(url, send) {
  const stream = send();
  const sent = new Outgoing(url);
  let replied = false;
  spy(stream, "write", (piece, encoding) => sent.write(piece, encoding));
  spy(stream, "end", (piece, encoding) => (sent.write(piece, encoding), sent.call));
  spy(stream, "close", () => replied && sent.call?.end("stop"));
  spy(stream, "push", (piece) => {
    if (piece !== null) sent.call?.data(piece);
    else if (stream.rstCode) sent.call?.end("error", "the stream was reset");
    else if (replied) sent.call?.end();
  });
  spy(stream, "emit", (event, value) => {
    if (event === "error") sent.call?.fail(value);
    if (event !== "response") return;
    replied = true;
    sent.call?.reply(value[":status"], value);
  });
  return stream;
}

function patch() {
  const { prototype } = require("node:http").ClientRequest;
  spy(prototype, "write", function (piece, encoding) {
    observed(this)?.write(piece, encoding);
  });
  spy(prototype, "end", function (piece, encoding) {
    if (this.hasHeader("upgrade")) noteUnrecorded("WebSocket", urlOf(this));
    if (this.method !== "POST") traceRequest(this.method, urlOf(this));
    observed(this)?.write(piece, encoding);
    return observed(this)?.call;
  });
  onHttp2Post(observeHttp2);
}

module.exports = { patch };
