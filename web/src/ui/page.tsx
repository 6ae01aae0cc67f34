import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import "./page.css";

interface PageProps {
  title: string;
  /** One sentence on what the page is for. */
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, lead, actions, children }: PageProps): ReactNode {
  return (
    <div className="page">
      <title>{`${title} · Toolcell`}</title>
      <div className="page-head">
        <div className="grow">
          <h1>{title}</h1>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** Links to the parts of a section. The longest that the location starts with is the current one. */
export function Tabs({ label, tabs }: { label: string; tabs: [href: string, text: string][] }): ReactNode {
  const [location] = useLocation();
  const [current] = tabs
    .map(([href]) => href)
    .filter((href) => location.startsWith(href))
    .sort((a, b) => b.length - a.length);
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(([href, text]) => (
        <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
          {text}
        </Link>
      ))}
    </nav>
  );
}
