// What the forms of this page share.
import type { UseMutationResult } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { type ApiFailure, useChange } from "../../lib/api.ts";
import { Button } from "../../ui/controls.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Failure } from "../../ui/states.tsx";

export const STALE = ["/settings", "/providers", "/users", "/tokens"];
/** For an input that holds no prose. */
export const EXACT = { autoComplete: "off", autoCapitalize: "off", spellCheck: false } as const;

/** Only in memory, since they can hold keys. */
const drafts = new Map<string, object>();

export interface Edits<Values> {
  values: Values;
  /** Those that differ from the saved ones. */
  changed: Partial<Values>;
  isChanged: boolean;
  set(values: Partial<Values>): void;
  clear(): void;
}

/** What was typed lies over what is saved, so it outlasts a refetch and a visit to another page. */
export function useEdits<Values extends object>(key: string, saved: Values): Edits<Values> {
  const [typed, setTyped] = useState<Partial<Values>>(drafts.get(key) ?? {});
  const keep = (next: Partial<Values>): void => {
    drafts.set(key, next);
    setTyped(next);
  };
  const changed = Object.entries(typed).filter(([name, value]) => value !== saved[name as keyof Values]);
  return {
    values: { ...saved, ...typed },
    changed: Object.fromEntries(changed) as Partial<Values>,
    isChanged: changed.length > 0,
    set: (values) => keep({ ...typed, ...values }),
    clear: () => keep({}),
  };
}

export function useSave<Input = void, Result = unknown>(
  save: (input: Input) => Promise<Result>,
): UseMutationResult<Result, ApiFailure, Input> {
  return useChange(save, ...STALE);
}

/** Also what is wrong with one of its items. */
export function errorAt(error: ApiFailure | null, field: string): string | undefined {
  return Object.entries(error?.fields ?? {}).find(([path]) => path.split(".")[0] === field)?.[1];
}

interface FormProps {
  error: ApiFailure | null;
  /** Those whose errors stand at their controls. */
  fields: readonly string[];
  onSubmit(): void;
  children: ReactNode;
  actions?: ReactNode;
}

export function Form({ error, fields, onSubmit, children, actions }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const invalid = error && form.current?.querySelector<HTMLElement>('[aria-invalid="true"]');
    invalid?.closest("details")?.setAttribute("open", "");
    invalid?.focus();
  }, [error]);
  return (
    <form
      ref={form}
      className="settings-form"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
      {!fields.some((field) => errorAt(error, field)) && <Failure error={error} />}
      {actions && <div className="row">{actions}</div>}
    </form>
  );
}

interface SectionProps {
  title: string;
  lead?: ReactNode;
  action?: ReactNode;
  children: ReactNode;
}

export function Section({ title, lead, action, children }: SectionProps): ReactNode {
  return (
    <section className="stack">
      <div className="page-head">
        <div className="grow">
          <h2>{title}</h2>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {action}
      </div>
      {children}
    </section>
  );
}

export function SavedTo({ files }: { files: readonly (string | undefined)[] }): ReactNode {
  return (
    <p className="muted small settings-file">
      Saves to <code>{[...new Set(files)].join(" and ")}</code>
    </p>
  );
}

interface ConfirmProps {
  title: string;
  verb: string;
  act(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

export function Confirm({ title, verb, act, onClose, children }: ConfirmProps): ReactNode {
  const save = useSave(() => act().then(onClose));
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <Failure error={save.error} />
      <div className="row settings-end">
        <Button onClick={onClose}>Cancel</Button>
        <Button kind="danger" busy={save.isPending} onClick={() => save.mutate()}>
          {verb}
        </Button>
      </div>
    </Dialog>
  );
}
