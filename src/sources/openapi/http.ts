// What requests and answers of an API need beyond being sent.
import type { IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";

/** For a request whose answer `readBody` reads. */
export const PACKED = { "accept-encoding": "gzip" };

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
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()]));
}
