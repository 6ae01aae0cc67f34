import type { ReactNode } from "react";
import { Page } from "../../ui/page.tsx";

export default function Conversations(): ReactNode {
  return <Page title="Conversations">{null}</Page>;
}
