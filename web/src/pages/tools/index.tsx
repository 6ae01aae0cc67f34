import type { ReactNode } from "react";
import { Page } from "../../ui/page.tsx";

export default function Tools(): ReactNode {
  return <Page title="Tools">{null}</Page>;
}
