// One runtime for the gateway, the agent and the dashboard, so that each server is started once.
import { realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { resolve } from "node:path";
import { agentOn } from "../../agent/agent.ts";
import { askUserQuestion } from "../../agent/questions.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { modelsOf } from "../../providers/models/models.ts";
import type { Services } from "../../runtime/context.ts";
import { checkRuntimeOptions } from "../../runtime/options.ts";
import type { RuntimeOptions } from "../../runtime/types.ts";
import { Hub } from "../../server/hub.ts";
import { type Log, logRuntime } from "../../server/log.ts";
import type { Site } from "../../server/site.ts";
import { FIRST_USER } from "../../server/users.ts";
import { type Config, withoutOwnUrl } from "../config/load.ts";
import { withHome } from "../config/variables.ts";
import { type GatewayFlags, openGateway } from "../gateway/open.ts";
import { profileTokens } from "../gateway/tokens.ts";
import { profileFile, profileFlag, profileFolder } from "../profile.ts";
import { projectOf } from "../projects.ts";
import { homeOfUser, sourceOfUser } from "../user-servers.ts";
import { adminTools } from "./builtin.ts";
import { LiveProfile, roleIn } from "./profile.ts";

export async function openSite(
  flags: GatewayFlags,
  { port, log, folder = realpathSync(".") }: { port: number; log: Log; folder?: string },
): Promise<{ gateway: Gateway; site: Site }> {
  const home = resolve(profileFolder());
  const tokens = profileTokens();
  const named = flags.config === undefined ? undefined : resolve(withHome(flags.config));
  const profile = await LiveProfile.open({ named, profile: resolve(profileFile("config.yaml")) }, tokens);
  let skipped!: Site["skipped"];
  let projects!: { admin: string; member: string };
  const extend = (options: RuntimeOptions, config: Config): RuntimeOptions => {
    skipped = config.skipped;
    // An administrator's is that of the terminal's agent in this folder. The gateway's has none of the agent's tools.
    projects = { admin: `${projectOf(config)}#${folder}`, member: `${projectOf(config)}#members` };
    const ask = askUserQuestion((id) => opened.questionsOf(id));
    const tools = new Map([
      [projects.admin, [...adminTools(profile, { folder, home }), ask]],
      [projects.member, [ask]],
    ]);
    const forProject: RuntimeOptions["forProject"] = async (project) => {
      const scope = await options.forProject?.(project);
      return tools.has(project) ? { ...scope, tools: tools.get(project) } : scope;
    };
    const forUser: RuntimeOptions["forUser"] = async (user) => {
      const { servers } = withoutOwnUrl({ ...config, servers: profile.config.users.get(user)?.servers ?? [] }, port);
      return servers.length > 0 ? { sources: [await sourceOfUser(home, user, servers)] } : undefined;
    };
    return { ...options, forProject, forUser, models: modelsOf(profile.providers) };
  };
  const howToAnswer = (): string =>
    `open Approvals in the dashboard, or run \`toolcell approvals${profileFlag()}\` on the machine that runs \`toolcell serve\``;
  const gateway = await openGateway(flags, { howToAnswer, mayBeDurable: true, port, hasDashboard: true, extend });
  const { runtime, services: shared } = gateway.host;
  const services: Services = {
    ...shared,
    elicit: (request) => opened.questionsOf(request.conversationId)?.elicit(request) ?? { action: "decline" },
    get settings() {
      return { ...shared.settings, maxWindowMs: undefined, directBesideExec: false };
    },
  };
  logRuntime(log, services);
  const projectOfUser = (user: string | undefined): string => projects[profile.roleOf(user ?? FIRST_USER)];
  const opened = await agentOn(services, {
    providers: profile.providers,
    get model() {
      return profile.model;
    },
    deferred: () => profile.selection.deferred,
    folder,
    projectOf: projectOfUser,
    hasFolder: (user) => projectOfUser(user) === projects.admin,
  });
  const hub = new Hub();

  /** All but what runs in those projects. */
  const endWork = async (user: string, spared: readonly (string | undefined)[] = []): Promise<void> => {
    const stops = shared.sessions.busyFor(user).map(async (session) => {
      const membership = await shared.storage.conversations.membership(session.owner).catch(() => undefined);
      if (!spared.includes(membership?.project)) await session.stop();
    });
    // Work has ended here even if the storage cannot record that.
    await Promise.allSettled([opened.stopMember(user), ...stops]);
  };
  profile.onChange = async (before) => {
    const { codemode, exec } = profile.config.settings;
    Object.assign(shared.settings, checkRuntimeOptions({ codemode, exec }));
    gateway.announce();
    hub.publish("settings", {}, () => true);
    const admins = [FIRST_USER, ...before.users.keys()].filter((user) => roleIn(before, user) === "admin");
    const demoted = admins.filter((user) => profile.roleOf(user) !== "admin");
    await Promise.all(demoted.map((user) => endWork(user, [gateway.project, projects.member])));
  };
  const dismiss = async (user: string): Promise<void> => {
    tokens.revokeAll(user);
    hub.publish("settings", {}, () => true);
    await Promise.all([endWork(user), gateway.dismiss(user)]);
    await shared.scopes.forget(user);
    await rm(homeOfUser(home, user), { recursive: true, force: true });
  };
  const site = {
    runtime,
    services,
    agent: opened.agent,
    hub,
    dismiss,
    log,
    tokens,
    profile,
    skipped,
    projectOf: projectOfUser,
    mayUse: (user: string, project: string | undefined) =>
      [projectOfUser(user), projects.member, gateway.project].includes(project),
  };
  return { gateway, site };
}
