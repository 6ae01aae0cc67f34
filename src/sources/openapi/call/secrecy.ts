import { clip } from "../../../catalog/schema/json-schema.ts";
import { LIMITS } from "../../../limits.ts";
import { withoutScheme } from "../../headers.ts";
import type { Secrets } from "../../mcp/plan.ts";
import type { Credential, OpenApi } from "../plan.ts";
import { basicToken } from "./credentials.ts";
import { percentEncode } from "./styles.ts";

type Secret = readonly [label: string, text: string];

/** Their values come back in answers as a matter of course, and are no secrets. */
const PLAIN_HEADER = /^(accept(-.*)?|content-.*|user-agent|prefer|cache-control|.*version)$/i;
const CREDENTIAL_HEADER = /auth|key|token|secret|pass|cookie|session|credential|signature/i;
/** A shorter credential is likely to be a word of the data too. */
const SHORTEST_IN_DATA = 8;
const SHORTEST_IN_HEADERS = 4;
const MESSAGE_CHARS = LIMITS.errorChars / 2;

/** Keeps an API's secrets out of what it answers. Data loses only credentials, since any replacement may damage it. */
export class Secrecy {
  readonly #inData: Secret[];
  readonly #inHeaders: Secret[];
  readonly #inMessages: Secret[];

  /** `others` are kept out of messages only. */
  constructor({ spec, baseUrl, headers = {}, auth = {} }: OpenApi, others: Secrets) {
    const fromAuth = Object.entries(typeof auth === "string" ? { auth } : auth).flatMap(([name, credential]) => {
      const texts =
        typeof credential === "string" ? [withoutScheme(credential)] : [basicToken(credential), secretOf(credential)];
      return texts.map((text): Secret => [name, text]);
    });
    const fromHeaders = Object.entries(headers)
      .filter(([name]) => !PLAIN_HEADER.test(name))
      .flatMap(([name, value]) => {
        const cookies = /^cookie$/i.test(name) ? (value.match(/(?<==)[^;]+/g) ?? []) : [];
        return [withoutScheme(value), ...cookies].map((text): Secret => [name, text]);
      });
    const fromUrls = [spec, baseUrl].flatMap((url) =>
      url instanceof URL || (typeof url === "string" && URL.canParse(url)) ? [...new URL(url).searchParams] : [],
    );
    const given = [...fromHeaders, ...fromUrls.filter(([name]) => !PLAIN_HEADER.test(name))];
    this.#inData = formsOf([...fromAuth, ...given.filter(([name]) => CREDENTIAL_HEADER.test(name))], SHORTEST_IN_DATA);
    this.#inHeaders = formsOf([...fromAuth, ...given], SHORTEST_IN_HEADERS);
    const rest = Object.entries(others).map(([name, text = ""]): Secret => [name, text]);
    this.#inMessages = formsOf([...fromAuth, ...given, ...rest], SHORTEST_IN_HEADERS);
  }

  /** The cut comes last, so that it cannot leave half of a secret. */
  message(text: string): string {
    return clip(without(this.#inMessages, text), MESSAGE_CHARS);
  }

  header(text: string): string {
    return without(this.#inHeaders, text);
  }

  data(text: string): string {
    return without(this.#inData, text);
  }
}

/** Some APIs take their key as the user's name, with an empty password or a stand-in such as `x`. */
function secretOf({ username, password }: Exclude<Credential, string>): string {
  return password.length < SHORTEST_IN_HEADERS ? username : password;
}

/** Each secret as it is written in a URL or in JSON. The longest are first, so that none is left in part. */
function formsOf(secrets: readonly Secret[], shortest: number): Secret[] {
  return secrets
    .filter(([, text]) => text.length >= shortest)
    .flatMap(([label, text]) => {
      const json = JSON.stringify(text).slice(1, -1);
      const inUrl = [percentEncode(text), new URLSearchParams({ "": text }).toString().slice(1)];
      const lower = inUrl.map((form) => form.replace(/%../g, (escaped) => escaped.toLowerCase()));
      const forms = new Set([text, json, json.replaceAll("/", "\\/"), ...inUrl, ...lower]);
      return Array.from(forms, (form): Secret => [label, form]);
    })
    .sort((a, b) => b[1].length - a[1].length);
}

function without(secrets: readonly Secret[], text: string): string {
  return secrets.reduce((rest, [label, secret]) => rest.replaceAll(secret, () => `[${label}]`), text);
}
