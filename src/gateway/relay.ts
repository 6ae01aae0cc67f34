// Has another front end answer a request. Its response is a stream, which can carry progress and forms before the result.
import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Fronts } from "./fronts.ts";

/** A response that nobody has asked about for this long has lost its reader. No call lasts as long. */
const ABANDONED_MS = 120_000;
/** Credentials stay with the front end that has checked them. */
const PASSED_HEADER = /^(?:accept$|content-type$|mcp-|toolcell-)/;

interface Passed<Data> {
  id: string;
  url: string;
  headers: [string, string][];
  data: Data;
}

interface Head {
  status: number;
  headers: [string, string][];
}

interface Open {
  left: AbortController;
  reader?: ReadableStreamDefaultReader<string> | undefined;
}

export class Relay<Data> {
  readonly #open = new LRUCache<string, Open>({
    ttl: ABANDONED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose({ left, reader }) {
      left.abort();
      reader?.cancel().catch(() => {});
    },
  });

  constructor(
    private readonly fronts: Fronts,
    serve: (request: Request, data: Data) => Promise<Response>,
  ) {
    fronts.handle("mcp_open", async ({ id, url, headers, data }: Passed<Data>): Promise<Head> => {
      const open: Open = { left: new AbortController() };
      this.#open.set(id, open);
      const response = await serve(new Request(url, { method: "POST", headers, signal: open.left.signal }), data);
      open.reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      return { status: response.status, headers: [...response.headers] };
    });
    fronts.handle("mcp_read", (id: string) => this.#read(id), true);
    fronts.handle("mcp_leave", (id: string) => this.#open.delete(id));
  }

  /** `data` has the body. Without a response, it says what `Fronts.ask` has found. */
  async pass(to: string, request: Request, data: Data): Promise<Response | "gone" | "silent" | "unknown"> {
    const { fronts } = this;
    const id = randomUUID();
    const leave = (): void => fronts.tell("mcp_leave", id, to);
    request.signal.addEventListener("abort", leave);
    const headers = [...request.headers].filter(([name]) => PASSED_HEADER.test(name));
    const head = await fronts.ask<Head>(to, "mcp_open", { id, url: request.url, headers, data });
    if (request.signal.aborted) leave();
    if (head.kind !== "done") return head.kind;
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      const read = await fronts.ask<string | undefined>(to, "mcp_read", id, true);
      if (read.kind !== "done") controller.error(new Error("The front end that has the call does not answer."));
      else if (read.data === undefined) controller.close();
      else controller.enqueue(Buffer.from(read.data));
    };
    return new Response(new ReadableStream({ pull, cancel: leave }), head.data);
  }

  async #read(id: string): Promise<string | undefined> {
    const read = await this.#open.get(id)?.reader?.read();
    if (read?.value === undefined) this.#open.delete(id);
    return read?.value;
  }
}
