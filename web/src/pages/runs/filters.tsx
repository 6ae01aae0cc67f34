import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useId, useState } from "react";
import { useLocation } from "wouter";
import { useQueryParameters } from "../../lib/location.ts";
import { useSession } from "../../lib/session.ts";
import { Button } from "../../ui/controls.tsx";
import { ORIGINS } from "./shared.ts";

export const FILTERS = ["search", "status", "origin", "tool", "user"] as const;
const STATUSES = { running: "Not ended", completed: "Completed", failed: "Failed", terminated: "Terminated" };
const TYPING_MS = 250;

/** The address holds the filters. `tools` and `users` are offered as one types. */
export function Filters({ tools, users }: { tools: string[]; users: string[] }): ReactNode {
  const parameters = useQueryParameters();
  const [, navigate] = useLocation();
  const { role } = useSession();
  const bind = (name: (typeof FILTERS)[number]) => ({
    value: parameters.get(name) ?? "",
    onValue(value: string) {
      const next = new URLSearchParams(parameters);
      next.delete("cursor");
      if (value) next.set(name, value);
      else next.delete(name);
      navigate(next.size > 0 ? `/runs?${next}` : "/runs", { replace: true });
    },
  });
  return (
    <search className="runs-filters">
      <Typed {...bind("search")} aria-label="Search" placeholder="Search scripts, errors and ids" maxLength={200} />
      <Choice {...bind("status")} label="Status" choices={STATUSES} />
      <Choice {...bind("origin")} label="Origin" choices={ORIGINS} />
      <Typed {...bind("tool")} aria-label="Tool" placeholder="Any tool" offers={tools} />
      {role === "admin" && <Typed {...bind("user")} aria-label="User" placeholder="Any user" offers={users} />}
      {FILTERS.some((name) => parameters.has(name)) && (
        <Button kind="quiet" onClick={() => navigate("/runs")}>
          Clear
        </Button>
      )}
    </search>
  );
}

interface Bound {
  value: string;
  onValue(value: string): void;
}

function Choice({ value, onValue, label, choices }: Bound & { label: string; choices: object }): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onValue(event.target.value)}>
      <option value="">Any {label.toLowerCase()}</option>
      {Object.entries(choices).map(([key, text]) => (
        <option key={key} value={key}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Typed({
  value,
  onValue,
  offers,
  ...rest
}: Bound & { offers?: string[] } & ComponentProps<"input">): ReactNode {
  const [typed, setTyped] = useState<string>();
  const id = useId();
  const apply = useEffectEvent((text: string) => {
    onValue(text);
    setTyped(undefined);
  });
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => apply(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <>
      <input
        type="search"
        spellCheck={false}
        list={offers && id}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
        {...rest}
      />
      {offers && (
        <datalist id={id}>
          {[...new Set(offers)].sort().map((offer) => (
            <option key={offer} value={offer} />
          ))}
        </datalist>
      )}
    </>
  );
}
