// The dashboard's own files. They hold no data, so they are open to all.
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";

export function createPages(): Hono {
  const index = createRequire(import.meta.url).resolve("#web");
  const pages = new Hono();
  pages.get("/", async (context) => {
    // CodeMirror adds its styles from a script.
    const nonce = randomBytes(16).toString("base64");
    const policy = `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; media-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'`;
    const html = (await readFile(index, "utf8")).replace("STYLE_NONCE", nonce);
    return context.html(html, 200, { "Content-Security-Policy": policy, "Cache-Control": "no-store" });
  });
  pages.get("/assets/*", serveStatic({ root: dirname(index) }));
  return pages;
}
