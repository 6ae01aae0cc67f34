import { type ReactNode, useEffect, useRef, useState } from "react";
import { useChange } from "./lib/api.ts";
import { signIn } from "./lib/session.ts";
import logo from "./logo.svg";
import { Button, Field } from "./ui/controls.tsx";
import { Notice } from "./ui/states.tsx";
import "./sign-in.css";

/** The server redirects a good link, so only a bad one loads the page at that path. */
const IS_BAD_LINK = location.pathname.endsWith("/sign-in");
if (IS_BAD_LINK) history.replaceState(null, "", "./");

/** It is a dialog, since nothing else can cover a dialog that a page has open. */
export function SignIn({ hasEnded }: { hasEnded: boolean }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [token, setToken] = useState("");
  const signing = useChange(signIn);
  useEffect(() => {
    const before = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => before?.focus();
  }, []);
  return (
    <dialog ref={dialog} className="sign-in" aria-labelledby="sign-in" onClose={() => dialog.current?.showModal()}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          signing.mutate(token);
        }}
      >
        <img src={logo} alt="" width={36} height={36} />
        <h1 id="sign-in">Sign in to Toolcell</h1>
        {hasEnded && <Notice tone="info">Your sign-in has ended. What you have typed is still there.</Notice>}
        {!hasEnded && IS_BAD_LINK && <Notice tone="warn">This link has expired, or its server has stopped.</Notice>}
        <Field label="Token" error={signing.error?.message}>
          {(control) => (
            <input
              {...control}
              type="password"
              autoComplete="current-password"
              placeholder="tc_…"
              value={token}
              onChange={(event) => setToken(event.target.value)}
            />
          )}
        </Field>
        <Button type="submit" kind="primary" busy={signing.isPending}>
          Sign in
        </Button>
        <div className="stack muted sign-in-help">
          <p>
            <strong>If you run this server,</strong> open the link that <code>toolcell serve</code> prints when it
            starts, or make a token with <code>toolcell tokens --add owner</code>.
          </p>
          <p>
            <strong>If somebody else does,</strong> ask them for a token. They can make one in Settings.
          </p>
        </div>
      </form>
    </dialog>
  );
}
