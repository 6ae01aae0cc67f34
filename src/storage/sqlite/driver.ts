import { ToolcellError } from "../../errors.ts";

export const NO_DRIVER =
  'better-sqlite3 has no native binding for this Node. Run "npm rebuild better-sqlite3" where Toolcell is installed';

/** An install that ran no scripts has no binding, and one that was made for another version of Node does not load. */
export function hasDriver(): Promise<boolean> {
  return checkDriver().then(
    () => true,
    () => false,
  );
}

export async function checkDriver(): Promise<void> {
  try {
    const { default: Sqlite } = await import("better-sqlite3");
    new Sqlite(":memory:").close();
  } catch (cause) {
    throw Object.assign(new ToolcellError("storage_failed", `${NO_DRIVER}.`), { cause });
  }
}
