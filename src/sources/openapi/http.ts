// Node's own client, and not fetch: only it tells whether a request can have left, and it never sends one again.
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import manifest from "../../../package.json" with { type: "json" };
import { messageOf } from "../../errors.ts";

export interface HttpRequest {
  method: string;
  url: URL;
  /** By their names in lower case. */
  headers: Readonly<Record<string, string>>;
  body?: Buffer | undefined;
}

export class NoAnswerError extends Error {
  /** `stale`: it was sent on a connection that had been kept open, which the server may have closed just before. */
  constructor(
    message: string,
    readonly progress: "unsent" | "stale" | "sent",
  ) {
    super(message);
  }
}

/** Resolves once the headers of the answer are there. It follows no redirect. */
export function send({ method, url, headers, body }: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const isSecure = url.protocol === "https:";
    const request = (isSecure ? httpsRequest : httpRequest)(url, {
      method,
      signal,
      headers: {
        "user-agent": `${manifest.name}/${manifest.version}`,
        "accept-encoding": "gzip",
        ...headers,
        // Node frames the body of a GET or DELETE only when it is told the length.
        ...(body && { "content-length": body.length }),
      },
    });
    let progress: NoAnswerError["progress"] = "unsent";
    request.on("socket", (socket) => {
      if (request.reusedSocket) progress = "stale";
      else if (!socket.connecting) progress = "sent";
      else {
        socket.once(isSecure ? "secureConnect" : "connect", () => {
          progress = "sent";
        });
      }
    });
    request.on("response", resolve);
    // With several addresses for one name, Node gives an AggregateError that has no message.
    request.on("error", (error) => {
      reject(new NoAnswerError(messageOf(error instanceof AggregateError ? error.errors[0] : error), progress));
    });
    request.on("close", () => reject(new NoAnswerError("the connection was closed", progress)));
    request.end(body);
  });
}

/** Reads a body, unpacked, and drops the connection as soon as it has more than `maxBytes`. */
export async function readBody(
  response: IncomingMessage,
  maxBytes: number,
): Promise<{ bytes: Buffer; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of unpacked(response)) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), isWhole: size <= maxBytes };
}

function unpacked(response: IncomingMessage): Readable {
  const coding = response.headers["content-encoding"]?.toLowerCase() ?? "";
  if (!/^(gzip|x-gzip|deflate|br)$/.test(coding)) return response;
  // The reader of the last stream gets any error.
  return pipeline(response, coding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

/** Where a redirect leads, if the answer is one. */
export function redirectOf({ statusCode = 0, headers: { location } }: IncomingMessage, from: URL): URL | undefined {
  if (![301, 302, 303, 307, 308].includes(statusCode) || !location || !URL.canParse(location, from.href))
    return undefined;
  return Object.assign(new URL(location, from), { username: "", password: "" });
}

export function lowerCased(headers: Readonly<Record<string, string>> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
