import type { ReactNode } from "react";
import { Page } from "../../ui/page.tsx";

export default function Approvals(): ReactNode {
  return <Page title="Approvals">{null}</Page>;
}
