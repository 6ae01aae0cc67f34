import { describe, expect, test } from "vitest";
import { endpoint, json, load, serve, specOf } from "../../../../test/fixtures/api.ts";

const SCHEMES = {
  header: { type: "apiKey", in: "header", name: "X-Key" },
  query: { type: "apiKey", in: "query", name: "key" },
  cookie: { type: "apiKey", in: "cookie", name: "sid" },
  basic: { type: "http", scheme: "Basic" },
  bearer: { type: "http", scheme: "bearer" },
  oauth: { type: "oauth2", flows: {} },
  oidc: { type: "openIdConnect" },
  tls: { type: "mutualTLS" },
};
const AUTH = {
  header: "header-secret",
  query: "query/secret+1",
  cookie: "cookie-secret",
  basic: { username: "u", password: "pässword-secret" },
  bearer: "Bearer bearer-secret",
  oauth: "oauth-secret",
  oidc: "oidc-secret",
};
const BASIC = Buffer.from("u:pässword-secret").toString("base64");

const secured = (operation, options = {}, securitySchemes = SCHEMES) =>
  endpoint("GET /x", operation, {
    auth: AUTH,
    spec: { components: { securitySchemes }, security: [{ oidc: [] }] },
    ...options,
  });

function credentialsIn({ url, headers }) {
  return [url.split("?")[1], headers["x-key"], headers.cookie, headers.authorization].filter(Boolean);
}

test.each([
  [[{ header: [] }], ["header-secret"]],
  [[{ query: [] }], ["key=query%2Fsecret%2B1"]],
  [[{ cookie: [] }], ["sid=cookie-secret"]],
  [[{ basic: [] }], [`Basic ${BASIC}`]],
  [[{ bearer: [] }], ["Bearer bearer-secret"]],
  [[{ oauth: ["read"] }], ["Bearer oauth-secret"]],
  [undefined, ["Bearer oidc-secret"]],
  [[], []],
  [[{}], []],
  [[{}, { header: [] }], ["header-secret"]],
  [[{ header: [], oauth: [] }], ["header-secret", "Bearer oauth-secret"]],
  [[{ header: [], tls: [] }, { cookie: [] }, { bearer: [] }], ["sid=cookie-secret"]],
])("security %j sends %j", async (security, expected) => {
  expect(credentialsIn(await (await secured({ security })).sent())).toEqual(expected);
});

test.each([
  [undefined, "Bearer lone"],
  [{ oidc: SCHEMES.header }, "lone"],
  [{ oauth: SCHEMES.oauth, oidc: SCHEMES.oidc }, "Bearer lone"],
])("a lone string serves the schemes %j", async (schemes, expected) => {
  expect(credentialsIn(await (await secured({}, { auth: "lone" }, schemes ?? {})).sent())).toEqual([expected]);
});

test("credentials go with every call if the description never says where they are needed", async () => {
  const { sent } = await secured({}, { auth: { header: "k" }, spec: { components: { securitySchemes: SCHEMES } } });
  expect(credentialsIn(await sent())).toEqual(["k"]);
});

test("an operation without security gets none where others have theirs", async () => {
  const { url, seen } = await serve();
  const paths = { "/x": { get: { operationId: "open" }, put: { security: [{ header: [] }] } } };
  await (
    await load({ spec: specOf(paths, { components: { securitySchemes: SCHEMES } }), baseUrl: url, auth: AUTH })
  ).call("open");
  expect(credentialsIn(seen[0])).toEqual([]);
});

test.each([
  ["a-secret", 'several security schemes, so "auth" must be keyed by their names: header, query'],
  [{ token: "a-secret" }, 'names the security scheme "token", but its description has only header, query'],
  [{ basic: "a-secret" }, "{ username, password }"],
  [{ bearer: { username: "u", password: "a-secret" } }, "needs a token"],
  [{ tls: "a-secret" }, '"tls" is not supported'],
  [{ bearer: "a-secret\n" }, '"auth.bearer" must be a token of one line'],
  [{ bearer: undefined }, '"auth.bearer" must be a token'],
])("auth %j fails the API", async (auth, reason) => {
  const { state } = (await secured({}, { auth })).group;
  expect(state.reason).toContain(reason);
  expect(state.reason).not.toContain("a-secret");
});

test("a 401 names the schemes that the host lacks", async () => {
  const answer = (_, response) => json(response, {}, 401);
  const { call } = await secured({ security: [{ header: [], query: [] }, { basic: [] }] }, { auth: {}, answer });
  await expect(call()).rejects.toThrow(`The host's "auth" lacks the security scheme header and query, or basic.`);
});

test("no argument takes the place of a credential", async () => {
  const parameters = [
    { name: "key", in: "query", required: true },
    { name: "filter", in: "query" },
    { name: "jar", in: "cookie" },
  ];
  const { sent } = await secured({ parameters, security: [{ query: [], cookie: [] }] });
  const request = await sent({ filter: { key: "mine", a: 1 }, jar: { sid: "mine", b: 2 } });
  expect(credentialsIn(request)).toEqual(["a=1&key=query%2Fsecret%2B1", "sid=cookie-secret; b=2"]);
});

const ALL = { security: [{ header: [], query: [], cookie: [], basic: [] }] };
const headers = { "X-Extra-Token": "extra-secret", "X-Team": "red-team-one", "X-Api-Version": "2022-11-28" };

describe("a server that echoes the request", () => {
  test.each([
    [200, "application/json"],
    [200, "text/plain"],
    [200, "application/octet-stream"],
    [400, "application/json"],
  ])("gives away no credential with status %i and %s", async (status, type) => {
    const answer = (request, response) => {
      const echo = JSON.stringify([request.url, decodeURIComponent(request.url), request.headers]);
      response.writeHead(status, { "content-type": type, "x-echo": echo, "set-cookie": "new=secret" });
      response.end(type.endsWith("json") ? echo.replaceAll("+", "\\u002B").replaceAll("/", "\\/") : echo);
    };
    const outcome = await (await secured(ALL, { answer, headers })).call().catch((error) => error.message);
    const shown = JSON.stringify(outcome) + Buffer.from(outcome.data?.data ?? "", "base64");
    expect(shown).not.toMatch(new RegExp(`secret|${BASIC}`));
    for (const kept of ["[query]", "[basic]", "[X-Extra-Token]", "[X-Team]", "2022-11-28"])
      expect(shown).toContain(kept);
  });

  test("keeps in its data the value of a header that is no credential", async () => {
    const { call } = await secured(ALL, { headers, answer: (request, response) => json(response, request.headers) });
    expect((await call()).data).toMatchObject({ "x-team": "red-team-one", "x-extra-token": "[X-Extra-Token]" });
  });

  test("gives away no key that is sent as a user's name", async () => {
    const answer = (_, response) => response.writeHead(401).end("Unknown user user-secret");
    const { call } = await secured(ALL, { answer, auth: { basic: { username: "user-secret", password: "x" } } });
    await expect(call()).rejects.toThrow("Unknown user [basic]");
  });

  test("leaves no part of a secret at the cut of an error", async () => {
    const answer = (_, response) => response.writeHead(500).end("header-secret".repeat(9000));
    const { message } = await (await secured(ALL, { answer })).failure();
    expect(message).toMatch(/^HTTP 500 Internal Server Error from GET \/x\. (\[header\])+[[a-z]*…$/);
    expect(message).toHaveLength(2000);
  });
});

describe("a redirect", () => {
  const to = (location) => (_, response, count) =>
    count > 1 ? json(response, "there") : response.writeHead(307, { location }).end();

  test("below the server's URL is followed with the credentials, each once", async () => {
    const { sent, seen } = await secured(ALL, { answer: to("/v1/moved?key=query%2Fsecret%2B1") });
    const last = await sent();
    expect(last.url).toMatch(/^\/v1\/moved/);
    expect(credentialsIn(last)).toEqual(credentialsIn(seen[0]));
  });

  test.each(["/v1/../other", "/v1other"])(
    "to %s, elsewhere at the origin, is followed without them",
    async (location) => {
      const last = await (await secured(ALL, { headers, answer: to(location) })).sent();
      expect(last.url).toMatch(/other$/);
      expect(JSON.stringify(last)).not.toMatch(/secret|Basic/);
    },
  );

  test("to another origin is not followed", async () => {
    const other = await serve();
    const { failure } = await secured(ALL, {
      answer: to(`${other.url.slice("http:".length)}/v1/x?key=query%2Fsecret%2B1`),
    });
    expect((await failure()).message).toContain(
      `redirects to ${other.url}/v1/x?key=[query], and a read is not redirected to another origin`,
    );
    expect(other.seen).toEqual([]);
  });

  test("that the description declares is the result", async () => {
    const other = await serve();
    const { call } = await secured({ responses: { 307: {} } }, { answer: to(`${other.url}/file.zip`) });
    expect(await call()).toMatchObject({ status: 307, headers: { location: `${other.url}/file.zip` } });
    expect(other.seen).toEqual([]);
  });
});
