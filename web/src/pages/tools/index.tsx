import type { ReactNode } from "react";
import { Redirect, Route, Switch } from "wouter";
import { refresh } from "../../lib/api.ts";
import { useEvent } from "../../lib/events.ts";
import { Page, Tabs } from "../../ui/page.tsx";
import { BuiltIn } from "./built-in.tsx";
import { Catalog } from "./catalog.tsx";
import { SavedScripts } from "./scripts.tsx";
import { ServerList } from "./servers.tsx";
import "./tools.css";

const TABS: [string, string][] = [
  ["/tools", "Servers"],
  ["/tools/catalog", "Catalog"],
  ["/tools/scripts", "Saved scripts"],
  ["/tools/built-in", "Built-in"],
];

export default function Tools(): ReactNode {
  useEvent("tools_changed", () => void Promise.all(["/servers", "/tools", "/tool-defaults"].map(refresh)));
  return (
    <Page title="Tools" lead="What your scripts and conversations can call, and where it comes from.">
      <Tabs label="Parts of Tools" tabs={TABS} />
      <Switch>
        <Route path="/tools" component={ServerList} />
        <Route path="/tools/catalog" component={Catalog} />
        <Route path="/tools/scripts" component={SavedScripts} />
        <Route path="/tools/built-in" component={BuiltIn} />
        <Redirect to="/tools" replace />
      </Switch>
    </Page>
  );
}
