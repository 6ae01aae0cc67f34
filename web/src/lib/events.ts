// The one stream of live events. The browser reconnects by itself, and the server sends what was missed.
import { useEffect, useEffectEvent } from "react";
import { queries } from "./api.ts";

const events = new EventTarget();

/** Returns the function that ends it. */
export function followEvents(): () => void {
  const source = new EventSource("api/events");
  source.onmessage = (message) => {
    const { type, data } = JSON.parse(message.data);
    if (type === "resync") void queries.invalidateQueries();
    events.dispatchEvent(new CustomEvent(type, { detail: data }));
  };
  return () => source.close();
}

/** After a `resync`, events may have been missed, and every query is read again. */
export function useEvent<Data>(type: string, handle: (data: Data) => void): void {
  const hear = useEffectEvent((event: Event) => handle((event as CustomEvent<Data>).detail));
  useEffect(() => {
    const listener = (event: Event): void => hear(event);
    events.addEventListener(type, listener);
    return () => events.removeEventListener(type, listener);
  }, [type]);
}
