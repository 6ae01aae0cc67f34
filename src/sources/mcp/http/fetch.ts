// Node's own fetch keeps the host alive while a stream is open, ends a request after five silent minutes, and does not
// tell whether a request that failed had left the machine.
import { setMaxListeners } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import manifest from "../../../../package.json" with { type: "json" };
import { LIMITS } from "../../../limits.ts";
import { NoAnswerError, NotSentError, UnreadableError } from "../failures.ts";
import { pauseAfter } from "../flood.ts";

const BODILESS = [204, 205, 304];
const EVENT_ENDS = ["\n\n", "\n\r\n", "\r\r"];
const EVENT_END = new RegExp(EVENT_ENDS.join("|"), "g");

/** Sends one request whose body is text. It follows no redirect, and its socket does not keep the host alive. */
export function fetchOnce(
  address: string | URL,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const url = new URL(address);
    const isSecure = url.protocol === "https:";
    if (signal?.aborted) throw new NotSentError("the request was cancelled");
    const request = (isSecure ? httpsRequest : httpRequest)(url, {
      method,
      headers: { "user-agent": `${manifest.name}/${manifest.version}`, ...Object.fromEntries(new Headers(headers)) },
    });
    // An error given to `destroy` is thrown at nobody if the answer has just ended and its socket is being set free.
    const abort = () => request.destroy();
    // All requests of an SSE session share one signal, and Node warns of a leak from the eleventh listener on.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener("abort", abort);
    request.on("close", () => signal?.removeEventListener("abort", abort));

    let reached = false;
    request.on("socket", (socket) => {
      socket.unref();
      reached = !socket.connecting;
      if (!reached) socket.once(isSecure ? "secureConnect" : "connect", () => (reached = true));
    });
    request.on("error", (error) =>
      reject(reached ? broken(error) : new NotSentError(`it cannot be reached at ${url.host} (${codeOf(error)})`)),
    );
    request.on("response", (message) => {
      try {
        resolve(responseOf(message));
      } catch {
        request.destroy();
        reject(new UnreadableError("its answer is not valid HTTP"));
      }
    });
    request.end(body?.toString());
  });
}

function responseOf(message: IncomingMessage): Response {
  const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = message;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(", ")]);
  const body = BODILESS.includes(status) ? void message.resume() : boundedBody(message);
  return new Response(body, { status, statusText, headers });
}

/** The limit holds for each event of a stream, and for any other body as a whole. */
function boundedBody(message: IncomingMessage): ReadableStream<Uint8Array> {
  const isStream = /^text\/event-stream/i.test(message.headers["content-type"] ?? "");
  const chunks: AsyncIterator<Buffer> = message[Symbol.asyncIterator]();
  let bytes = 0;
  let edge: Buffer = Buffer.alloc(0);
  let pauseMs = 0;
  return new ReadableStream({
    async pull(controller) {
      if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs).unref());
      const { done, value } = await chunks.next().catch((error) => Promise.reject(broken(error)));
      if (done) return controller.close();
      bytes += value.length;
      if (isStream) {
        const seen = Buffer.concat([edge, value]);
        const end = Math.max(...EVENT_ENDS.map((mark) => seen.lastIndexOf(mark)));
        if (end >= 0) bytes = seen.length - end;
        edge = seen.subarray(-2);
        pauseMs = pauseAfter(value.toString("latin1").match(EVENT_END)?.length ?? 0);
      }
      if (bytes <= LIMITS.serverMessageBytes) return controller.enqueue(value);
      message.destroy();
      throw new UnreadableError(`it sent a message of more than ${LIMITS.serverMessageBytes} bytes`);
    },
    cancel: () => void message.destroy(),
  });
}

function broken(error: Error): NoAnswerError {
  return new NoAnswerError(`the connection broke (${codeOf(error)})`);
}

function codeOf({ code, message }: NodeJS.ErrnoException): string {
  return code ?? message;
}
