import type { UseMutationResult } from "@tanstack/react-query";
import { Copy, KeyRound, Plus } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { MadeToken, Token, Tokens } from "../../../../src/server/api/settings/schema.ts";
import { type ApiFailure, api, useApi } from "../../lib/api.ts";
import { useSession } from "../../lib/session.ts";
import { Button, Field } from "../../ui/controls.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Empty, Failure, Loading, Time } from "../../ui/states.tsx";
import { Confirm, Section, useSave } from "./form.tsx";

export function useNewToken(): UseMutationResult<MadeToken, ApiFailure, string> {
  return useSave((user: string) => api<MadeToken>("POST", "/tokens", { user }));
}

export function TokenList(): ReactNode {
  const { user, role } = useSession();
  const { data, error } = useApi<Tokens>("/tokens");
  const [revoking, setRevoking] = useState<Token>();
  const token = useNewToken();
  if (!data) return error ? <Failure error={error} /> : <Loading />;
  const forOthers = role === "admin" ? " Make one for someone else under Users." : "";
  return (
    <Section
      title={role === "admin" ? "Tokens" : "Your tokens"}
      lead={`A token signs in here, and opens the API and the MCP gateway.${forOthers}`}
      action={
        <Button kind="primary" icon={Plus} busy={token.isPending} onClick={() => token.mutate(user)}>
          New token
        </Button>
      }
    >
      <Failure error={token.error} />
      {data.tokens.length === 0 ? (
        <Empty icon={KeyRound} title="No tokens">
          Make one for each client, so that you can revoke it alone.
        </Empty>
      ) : (
        <ul className="card settings-list">
          {data.tokens.map((one) => (
            <li key={one.id}>
              <div className="grow">
                <code>{startOf(one)}</code>
                <p className="muted small">
                  {one.user} · Made <Time at={one.createdAt} />
                </p>
              </div>
              <Button onClick={() => setRevoking(one)}>
                Revoke<span className="unseen"> {startOf(one)}</span>
              </Button>
            </li>
          ))}
        </ul>
      )}
      {token.data && <MadeTokenDialog made={token.data} onClose={token.reset} />}
      {revoking && (
        <Confirm
          title={`Revoke this token of ${revoking.user}?`}
          verb="Revoke"
          act={() => api("DELETE", `/tokens/${revoking.id}`)}
          onClose={() => setRevoking(undefined)}
        >
          Clients that send <code>{startOf(revoking)}</code> are refused from now on, and browsers that signed in with
          it are signed out.
        </Confirm>
      )}
    </Section>
  );
}

export function MadeTokenDialog({ made, onClose }: { made: MadeToken; onClose(): void }): ReactNode {
  const { origin } = location;
  return (
    <Dialog title={`New token for ${made.user}`} onClose={onClose}>
      <p>Copy it now. It is not shown again.</p>
      <Copyable label="Token" text={made.token} hint={`It signs in at ${origin}`} />
      <Copyable
        label="Header"
        text={`Authorization: Bearer ${made.token}`}
        hint={`For an MCP client, with the URL ${origin}/mcp`}
      />
      <div className="row settings-end">
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

function Copyable({ label, text, hint }: { label: string; text: string; hint: string }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const [state, setState] = useState<"copied" | "refused">();
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setState("copied");
    } catch {
      // A page without TLS has no clipboard, unless it is on this machine.
      input.current?.select();
      setState("refused");
    }
  };
  const error = state === "refused" ? "The browser does not let this page copy. Press Ctrl+C or ⌘C." : undefined;
  return (
    <Field label={label} hint={hint} error={error}>
      {(control) => (
        <div className="row">
          <input
            {...control}
            ref={input}
            className="grow mono"
            readOnly
            value={text}
            onFocus={({ target }) => target.select()}
          />
          <Button icon={Copy} aria-live="polite" onClick={copy}>
            {state === "copied" ? "Copied" : "Copy"}
            <span className="unseen"> {label}</span>
          </Button>
        </div>
      )}
    </Field>
  );
}

function startOf({ id }: Token): string {
  return `tc_${id}…`;
}
