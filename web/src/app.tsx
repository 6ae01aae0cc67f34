import { Activity, type LucideIcon, MessagesSquare, Settings, ShieldCheck, SquareTerminal, Wrench } from "lucide-react";
import { type ComponentType, lazy, type ReactNode, Suspense, useEffect } from "react";
import { Link, Redirect, Route, Router, Switch, useLocation } from "wouter";
import type { Session } from "../../src/server/api/session.ts";
import { useApi } from "./lib/api.ts";
import { followEvents } from "./lib/events.ts";
import { useHashLocation } from "./lib/location.ts";
import { SessionContext } from "./lib/session.ts";
import logo from "./logo.svg";
import { WaitingCount } from "./ui/approval/count.tsx";
import { Failure, Loading } from "./ui/states.tsx";
import { Toasts } from "./ui/toast.tsx";
import "./app.css";

interface Section {
  path: string;
  label: string;
  Icon: LucideIcon;
  /** It has the routes under its path, by their whole paths. */
  Page: ComponentType;
}

const SECTIONS: Section[] = [
  {
    path: "/conversations",
    label: "Conversations",
    Icon: MessagesSquare,
    Page: lazy(() => import("./pages/conversations/index.tsx")),
  },
  { path: "/runs", label: "Runs", Icon: Activity, Page: lazy(() => import("./pages/runs/index.tsx")) },
  {
    path: "/approvals",
    label: "Approvals",
    Icon: ShieldCheck,
    Page: lazy(() => import("./pages/approvals/index.tsx")),
  },
  { path: "/tools", label: "Tools", Icon: Wrench, Page: lazy(() => import("./pages/tools/index.tsx")) },
  {
    path: "/playground",
    label: "Playground",
    Icon: SquareTerminal,
    Page: lazy(() => import("./pages/playground/index.tsx")),
  },
  { path: "/settings", label: "Settings", Icon: Settings, Page: lazy(() => import("./pages/settings/index.tsx")) },
];

export function App(): ReactNode {
  const session = useApi<Session>("/session");
  if (!session.data) return session.error ? <Failure error={session.error} /> : <Loading />;
  return (
    <SessionContext value={session.data}>
      <Router hook={useHashLocation}>
        <Shell session={session.data} />
      </Router>
    </SessionContext>
  );
}

function Shell({ session }: { session: Session }): ReactNode {
  const [location] = useLocation();
  useEffect(followEvents, []);
  return (
    <div className="shell">
      <header className="sidebar">
        <div className="brand">
          <img src={logo} alt="" width={22} height={22} />
          Toolcell
        </div>
        <nav aria-label="Sections">
          {SECTIONS.map(({ path, label, Icon }) => (
            <Link key={path} href={path} aria-current={location.startsWith(path) ? "page" : undefined}>
              <Icon />
              <span>{label}</span>
              {path === "/approvals" && <WaitingCount />}
            </Link>
          ))}
        </nav>
        <div className="account">
          <span className="clipped">{session.user}</span>
          <span className="muted small">{session.role === "admin" ? "Administrator" : "Member"}</span>
        </div>
      </header>
      <main>
        <Suspense fallback={<Loading />}>
          <Switch>
            {SECTIONS.map(({ path, Page }) => (
              <Route key={path} path={`${path}/*?`}>
                <Page />
              </Route>
            ))}
            <Redirect to="/playground" replace />
          </Switch>
        </Suspense>
      </main>
      <Toasts />
    </div>
  );
}
