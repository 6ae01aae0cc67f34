import type { ReactNode } from "react";
import { Page } from "../../ui/page.tsx";

export default function Runs(): ReactNode {
  return <Page title="Runs">{null}</Page>;
}
