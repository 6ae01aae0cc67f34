/** However often the returned function is called, `tell` runs at most once in `everyMs`, and after the last call. */
export function coalesced(tell: () => void, everyMs = 200): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      tell();
    }, everyMs).unref();
  };
}
