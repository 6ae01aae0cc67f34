import { expect, test } from "vitest";
import { providerCatalog } from "./catalog.ts";

const baseUrl = "http://127.0.0.1:9/v1";
const KEYS = { OPENAI_API_KEY: "sk-openai-key", ANTHROPIC_API_KEY: "sk-anthropic-key" };

test.each([
  ["OPENAI_API_KEY", { ref: "openai/gpt-5.6", api: "openai-responses", grammar: true, audio: false }],
  ["ANTHROPIC_API_KEY", { provider: "anthropic", api: "anthropic-messages", grammar: false, contextWindow: 1e6 }],
  ["XAI_API_KEY", { provider: "xai", api: "openai-responses", grammar: false, audio: false }],
  ["META_API_KEY", { provider: "meta", grammar: false, codeMode: false }],
  ["CHATGPT_ACCESS_TOKEN", { provider: "chatgpt", grammar: true, audio: true }],
  ["OPENROUTER_API_KEY", { ref: "openrouter/openrouter/auto", api: "openai-chat" }],
])("%s is enough to start, and brings no classifier or image model", (variable, model) => {
  const providers = providerCatalog({}, { [variable]: " key\r\n" });
  expect(providers.chatModel()).toMatchObject({ ...model, connection: { apiKey: "key" } });
  expect([providers.models("classifier"), providers.models("image")]).toEqual([[], []]);
});

test.each([
  [
    {},
    { OPENAI_API_KEY: " ", MODEL_API_KEY: "k", TYPESAFE_API_KEY: "k" },
    undefined,
    /No model provider.*OPENAI_API_KEY/,
  ],
  [{}, KEYS, "xai/grok-4.7", /xai cannot be used: it has no key. Set XAI_API_KEY\./],
  [{}, KEYS, "opnai/gpt-5.6", /no provider "opnai".*openai/],
  [{}, KEYS, "gpt-4.1", /as in "openai\/gpt-4.1"/],
  [{}, {}, "ollama", /--model ollama\/MODEL/],
  [{}, { ...KEYS, OPENAI_BASE_URL: "localhost:1" }, "openai", /OPENAI_BASE_URL must be an address/],
  [{}, { OPENAI_API_KEY: "“key”" }, undefined, /OPENAI_API_KEY has a line break or a character/],
  [{ openai: { enabled: false } }, KEYS, "openai/gpt-5.6", /switched off/],
  [{ p: { baseUrl, apiKeyEnv: "MINE" } }, {}, undefined, /Set MINE\./],
  [{ p: { baseUrl, apiKeyEnv: "gsk_aB3" } }, {}, "p/m", /Set the variable in its api_key_env\./],
  [{ openai: { models: [{ id: "i", type: "image" }] } }, KEYS, "openai/i", /no chat model/],
])("%j with %j and the model %s says what to set", (options, env, ref, message) => {
  expect(() => providerCatalog(options, env).chatModel(ref)).toThrow(message);
});

test("a model is found by provider and id, by either alone, or as the first that can be used", () => {
  const off = { baseUrl, enabled: false, models: [{ id: "a" }] };
  const providers = providerCatalog({ off, xai: {}, Local: { baseUrl, models: [{ id: "b" }] } }, KEYS);
  const refs = [undefined, "local", "b", "local/org/c", "ollama/d"].map((ref) => providers.chatModel(ref).ref);
  expect(refs).toEqual(["Local/b", "Local/b", "Local/b", "Local/org/c", "ollama/d"]);
  expect(["off", "xai", "Local", "openai", "ollama"].filter(providers.isAvailable)).toEqual(["Local", "openai"]);
});

test.each([
  ["openai", {}, {}, "sk-openai-key"],
  ["openai", { baseUrl: "https://api.openai.com/v1/" }, {}, "sk-openai-key"],
  ["openai", {}, { OPENAI_BASE_URL: baseUrl }, "sk-openai-key"],
  ["openai", { baseUrl, apiKeyEnv: "OPENAI_API_KEY" }, {}, "sk-openai-key"],
  ["openai", { baseUrl }, {}, undefined],
  ["anthropic", { baseUrl }, { OPENAI_BASE_URL: baseUrl }, undefined],
  ["other", { baseUrl, api: "openai-responses" }, { OPENAI_BASE_URL: baseUrl }, undefined],
])("%s with %j and %j has the key %s", (name, options, env, key) => {
  expect(providerCatalog({ [name]: options }, { ...KEYS, ...env }).connection(name).apiKey).toBe(key);
});

test("ChatGPT's account comes from the token, unless a header gives it", () => {
  const claims = JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "account-1" } });
  const env = { CHATGPT_ACCESS_TOKEN: `h.${Buffer.from(claims).toString("base64url")}.s` };
  const sent = (headers) => providerCatalog({ chatgpt: { headers } }, env).connection("chatgpt").headers;
  expect(sent({})).toEqual({ "chatgpt-account-id": "account-1" });
  expect(sent({ "ChatGPT-Account-Id": "account-2" })).toEqual({ "chatgpt-account-id": "account-2" });
});

test("GPT-5 and later have the grammar on OpenAI's Responses, and the flag decides elsewhere", () => {
  const has = (name, options, id) =>
    providerCatalog({ [name]: { baseUrl, ...options } }, {}).chatModel(`${name}/${id}`).grammar;
  const flagged = (flag) => ({
    api: "openai-responses",
    models: [{ id: "gpt-5", compat: { supportsOpenAIGrammarTools: flag } }],
  });
  const ids = ["gpt-4.1", "gpt-35-turbo", "gpt-oss-120b", "o3", "gpt-5", "gpt-5.6-sol", "gpt-6-luna"];
  expect(ids.filter((id) => has("openai", {}, id))).toEqual(ids.slice(4));
  expect(has("proxy", flagged(true), "gpt-5")).toBe(true);
  expect(has("proxy", flagged(undefined), "gpt-5")).toBe(false);
  expect(has("openai", flagged(false), "gpt-5")).toBe(false);
  expect(has("openai", { ...flagged(true), api: "openai-chat" }, "gpt-5")).toBe(false);
});

test.each([
  ["openai", { models: [{ id: "i", type: "image" }] }, true],
  ["chatgpt", {}, true],
  ["meta", {}, true],
  ["xai", {}, true],
  ["proxy", { api: "openai-responses" }, true],
  ["openai", { api: "openai-chat" }, false],
  ["openai", { models: [{ id: "m", api: "openai-chat" }] }, false],
  ["anthropic", {}, false],
  ["ollama", {}, false],
])("code mode for %s with %j is offered: %s", (name, options, isOffered) => {
  const model = () => providerCatalog({ [name]: { baseUrl, codeMode: true, ...options } }, {}).chatModel(`${name}/m`);
  if (isOffered) expect(model().codeMode).toBe(true);
  else expect(model).toThrow(`providers.${name}.codeMode is offered only for`);
});

test("secrets and the variables that hold them are known, and no model shows them", () => {
  const headers = { Authorization: "Bearer header-token", "X-Title": "a title" };
  const options = {
    a: { baseUrl, apiKey: "literal-key", headers, models: [{ id: "m" }] },
    b: { baseUrl, apiKeyEnv: "B" },
  };
  const providers = providerCatalog(options, { ...KEYS, B: "b-key", COPY: "header-token", TITLE: "a title" });
  expect(new Set(providers.secrets)).toEqual(new Set([...Object.values(KEYS), "literal-key", "header-token", "b-key"]));
  expect(["B", "COPY", "XAI_API_KEY", "TITLE"].filter((name) => !providers.keyVariables.includes(name))).toEqual([
    "TITLE",
  ]);
  expect(JSON.stringify(providers.models("chat"))).not.toMatch(/-key|-token/);
});

test.each([
  [{ openai: "sk-secret" }, "providers.openai must be an object."],
  [{ openai: { base_url: baseUrl } }, 'unknown key "base_url"'],
  [{ openai: { apiKey: ["sk-secret"] } }, "providers.openai.apiKey must be a string."],
  [{ openai: { headers: { a: "sk-secret\nb" } } }, "providers.openai.headers must map"],
  [{ openai: { models: ["m"] } }, "providers.openai.models[0] must be an object"],
  [{ openai: { models: [{ id: "m", cost: { input: -1 } }] } }, "cost.input must be a number from 0"],
])("the options %j are refused, with no secret in the message", (options, message) => {
  expect(() => providerCatalog(options, {})).toThrow(message);
  expect(() => providerCatalog(options, {})).not.toThrow("sk-secret");
});
