export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export async function timeMs(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Prints rows as a Markdown table. The first row is the heading. */
export function printTable(rows: readonly (readonly (string | number)[])[]): void {
  const [heading = [], ...body] = rows;
  for (const row of [heading, heading.map(() => "---"), ...body]) console.log(`| ${row.join(" | ")} |`);
  console.log();
}
