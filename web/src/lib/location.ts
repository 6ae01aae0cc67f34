// A page's query stands inside the hash, as in #/runs?status=failed. The router would put it before, where it outlasts the page.
import { useMemo, useSyncExternalStore } from "react";

function subscribe(changed: () => void): () => void {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

function navigate(to: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", `#${to}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useHashLocation(): [string, typeof navigate] {
  return [useSyncExternalStore(subscribe, () => location.hash.replace(/^#?\/?/, "/").replace(/\?.*/, "")), navigate];
}
useHashLocation.hrefs = (href: string): string => `#${href}`;

/** To change it, navigate. */
export function useQueryParameters(): URLSearchParams {
  const query = useSyncExternalStore(subscribe, () => location.hash.replace(/^[^?]*/, ""));
  return useMemo(() => new URLSearchParams(query), [query]);
}
