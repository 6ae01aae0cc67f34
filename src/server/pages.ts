// The dashboard's own files, which hold no data and are open to all, and the link that signs in.
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { type Context, Hono } from "hono";
import { accepts } from "hono/accepts";
import { getMimeType } from "hono/utils/mime";
import type { Door, Env } from "./door.ts";
import type { Site } from "./site.ts";

export function createPages({ tokens, profile }: Site, door: Door): Hono<Env> {
  const index = createRequire(import.meta.url).resolve("#web");
  const assets = new Map<string, Record<string, Buffer>>();
  const pages = new Hono<Env>();

  const page = async (context: Context, status: 200 | 401): Promise<Response> => {
    // CodeMirror adds its styles from a script.
    const nonce = randomBytes(16).toString("base64");
    const policy = `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; media-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'`;
    const html = (await readFile(index, "utf8")).replace("STYLE_NONCE", nonce);
    return context.html(html, status, { "Content-Security-Policy": policy });
  };

  pages.get("/", (context) => page(context, 200));

  pages.get("/sign-in", async (context) => {
    const code = context.req.query("code");
    const user = code && (await tokens.signIns.invited(code));
    // At this path, the page says that the link is no good.
    if (!user || profile.roleOf(user) !== "admin") return door.slowDown(context, code) ?? page(context, 401);
    await door.cookies?.signIn(context, user);
    return context.redirect("/", 303);
  });

  // A name has no separator and starts with no dot, so it cannot leave the folder.
  pages.get("/assets/:name{\\w[\\w.-]*}", async (context, next) => {
    const name = context.req.param("name");
    const forms = assets.get(name) ?? (await formsOf(join(dirname(index), "assets", name)));
    if (!forms) return next();
    assets.set(name, forms);
    const encoding = accepts(context, { header: "Accept-Encoding", supports: ["gzip"], default: "identity" });
    return context.body(forms[encoding] as Uint8Array<ArrayBuffer>, 200, {
      "Content-Type": getMimeType(name) ?? "application/octet-stream",
      ...(encoding === "gzip" && { "Content-Encoding": encoding }),
      // The name has a hash of the content.
      "Cache-Control": "public, max-age=31536000, immutable",
      Vary: "Accept-Encoding",
    });
  });
  return pages;
}

async function formsOf(file: string): Promise<Record<string, Buffer> | undefined> {
  const identity = await readFile(file).catch(() => undefined);
  return identity && { identity, gzip: await promisify(gzip)(identity) };
}
