import { type ReactNode, useEffect, useState } from "react";
import "./overlays.css";

const SHOWN_MS = 4000;
let show: (text: string) => void = () => {};

/** Confirms a change that shows nowhere else. An error belongs beside what has failed, where it stays. */
export function toast(text: string): void {
  show(text);
}

export function Toasts(): ReactNode {
  const [shown, setShown] = useState<{ text: string }>();
  useEffect(() => {
    show = (text) => setShown({ text });
    const timer = shown && setTimeout(() => setShown(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status" className="toasts">
      {shown && <p>{shown.text}</p>}
    </div>
  );
}
