import { expect, test } from "vitest";
import { failureOf } from "./diagnose.ts";

const connection = {
  baseUrl: "https://llm.example",
  apiKey: "sk-the-key",
  keyVariable: "MY_KEY",
  headers: { "x-token": "Bearer the-token" },
};
const target = { provider: "p", id: "m", connection };

test.each([
  [401, { message: "Invalid" }, "auth", "Check the key in MY_KEY."],
  [400, { code: "Client specified an invalid argument", error: "Incorrect API key provided" }, "auth", "MY_KEY"],
  [403, "", "auth", "p denied access (HTTP 403). Check that the key may use m."],
  [404, { error: { code: "model_not_found" } }, "refused", "did not find m"],
  [429, { code: "insufficient_quota", message: "You exceeded your current quota" }, "refused", "quota is spent"],
  [429, { type: "usage_limit_reached" }, "refused", "quota is spent"],
  [400, { message: "Your credit balance is too low" }, "refused", "quota is spent"],
  [429, { message: "Too many tokens. Reduce the length of the messages, or see your billing" }, "busy", "limiting"],
  [400, { error: { message: "prompt is too long: 9 tokens > 8 maximum" } }, "overflow", "too long for m"],
  [400, { message: "This model's maximum context length is 8 tokens" }, "overflow", "too long"],
  [400, { error: "This model's maximum prompt length is 8" }, "overflow", "too long"],
  [500, { message: "the request exceeds the available context size" }, "overflow", "too long"],
  [400, [{ error: { message: "The input token count (9) exceeds the maximum" } }], "overflow", "400): The input"],
  [400, { message: "Invalid 'tools': array too long. Expected 128" }, "refused", "Defer some"],
  [413, "", "overflow", "too long"],
  [400, { message: "This model does not support image input" }, "refused", '"input: [text]"'],
  [500, { message: "Oops" }, "unavailable", "p failed (HTTP 500): Oops."],
  [529, "", "busy", "overloaded"],
  [undefined, { code: "rate_limit_exceeded", message: "Later" }, "busy", "p is limiting requests: Later."],
  [undefined, { code: "invalid_prompt", message: "No" }, "refused", "refused the request"],
  [undefined, { code: "server_error", message: "Oops" }, "unavailable", "Oops"],
])("%s with %j is %s", (status, error, kind, message) => {
  expect(failureOf({ status, error }, target)).toMatchObject({ kind, message: expect.stringContaining(message) });
});

test.each([
  ["ECONNREFUSED", "unavailable", "that the server is running"],
  ["DEPTH_ZERO_SELF_SIGNED_CERT", "refused", "NODE_EXTRA_CA_CERTS"],
])("the system's error %s is named", (code, kind, advice) => {
  const cause = new TypeError("fetch failed", { cause: Object.assign(new Error(""), { code }) });
  const failure = failureOf(new Error("Connection error.", { cause }), target);
  expect(failure).toMatchObject({
    kind,
    message: expect.stringMatching(`https://llm.example: \\(${code}\\).*${advice}`),
  });
});

test.each([
  [{ "retry-after": "2" }, 2000],
  [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [{ "retry-after": "Sun, 06 Nov 1994 08:49:37 GMT", date: "Sun, 06 Nov 1994 08:49:30 GMT" }, 7000],
  [{ "retry-after": "soon", "retry-after-ms": "-1" }, undefined],
])("the headers %j ask for a wait of %s ms", (headers, ms) => {
  expect(failureOf({ status: 429, headers: new Headers(headers) }, target).retryAfterMs).toBe(ms);
});

test("a provider's words are bounded, and have no secret or escape sequence", () => {
  const { message } = failureOf({ status: 400, error: `\x1b]0;x\x07 ${"sk-the-key the-token ".repeat(9999)}` }, target);
  expect(message).toMatch(/^p refused the request \(HTTP 400\): \\u001b]0;x\\u0007 \[secret] \[secret]/);
  expect(message).not.toMatch(/the-/);
  expect(message.length).toBeLessThan(600);
});
