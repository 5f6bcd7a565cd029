// Observes every copy of undici, which includes the global fetch, through its diagnostics channels.
"use strict";

const channels = require("node:diagnostics_channel");
const { Call, bytesOf, noteUnrecorded, safely, spy, traceRequest } = require("./call.cjs");

const calls = new WeakMap(); // by request
const kept = []; // before Node 20, a channel is collected with its subscribers

function subscribe(name, listener) {
  const channel = channels.channel(`undici:request:${name}`);
  channel.subscribe((message) => safely(() => listener(message)));
  kept.push(channel);
}

/** Calls `inspect` with each POST, its URL and its body, before any of it is sent. */
function onPost(inspect) {
  subscribe("create", ({ request }) => {
    const url = request.path.startsWith("/") ? new URL(request.origin).origin + request.path : request.path;
    if (request.upgrade) return noteUnrecorded("WebSocket", url);
    if (request.method !== "POST") return traceRequest(request.method, url);
    const { body, contentLength } = request;
    // fetch hands over even a string as a generator. One of a known length is in memory, so it can be read ahead.
    const inMemory = contentLength > 0 && contentLength < 2 ** 26 && body?.[Symbol.toStringTag] === "AsyncGenerator";
    if (!inMemory) return inspect(request, url, bytesOf(body) ?? Buffer.alloc(0));
    request.body = replay(
      readAll(body).then(
        (pieces) => (safely(() => inspect(request, url, Buffer.concat(pieces))), { pieces }),
        (error) => ({ error }),
      ),
    );
  });
}

async function readAll(body) {
  const pieces = [];
  for await (const piece of body) pieces.push(piece);
  return pieces;
}

async function* replay(reading) {
  const { pieces, error } = await reading;
  if (error) throw error;
  yield* pieces;
}

function namedHeaders(headers) {
  if (!Array.isArray(headers)) return headers;
  const named = {};
  for (let at = 0; at < headers.length; at += 2) named[String(headers[at]).toLowerCase()] = headers[at + 1];
  return named;
}

function patch() {
  onPost((request, url, body) => {
    const call = Call.begin(url, body);
    if (!call) return;
    calls.set(request, call);
    spy(request, "onResponseData" in request ? "onResponseData" : "onData", (piece) => call.data(piece));
  });
  subscribe("headers", ({ request, response: { statusCode, headers } }) => {
    if (statusCode >= 200) calls.get(request)?.reply(statusCode, namedHeaders(headers));
  });
  subscribe("trailers", ({ request }) => calls.get(request)?.end());
  subscribe("error", ({ request, error }) => calls.get(request)?.fail(error));
}

module.exports = { patch };
