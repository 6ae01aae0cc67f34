import { type RefObject, useEffect, useRef, useState } from "react";

const NEAR_PX = 24;

interface Following {
  /** For the element that scrolls, whose one child grows. */
  ref: RefObject<HTMLDivElement | null>;
  isAtEnd: boolean;
  toEnd(): void;
}

/** Keeps the end in view, from when the person scrolls there until they scroll up. */
export function useFollowing(): Following {
  const ref = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const [isAtEnd, setAtEnd] = useState(true);
  useEffect(() => {
    const view = ref.current as HTMLDivElement;
    let top = view.scrollTop;
    const look = (): void => {
      // Growth and shrinkage move the view too, but never both up and away from the end.
      if (view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_PX) follows.current = true;
      else if (view.scrollTop < top) follows.current = false;
      top = view.scrollTop;
      setAtEnd(follows.current);
    };
    const observer = new ResizeObserver(() => {
      if (follows.current) view.scrollTop = view.scrollHeight;
      look();
    });
    for (const element of [view, ...view.children]) observer.observe(element);
    view.addEventListener("scroll", look);
    return () => {
      observer.disconnect();
      view.removeEventListener("scroll", look);
    };
  }, []);
  const toEnd = (): void => {
    follows.current = true;
    ref.current?.scrollTo({ top: ref.current.scrollHeight });
  };
  return { ref, isAtEnd, toEnd };
}
