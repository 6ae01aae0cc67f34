import type { ReactNode } from "react";
import { Route, Switch } from "wouter";
import { RunList } from "./list.tsx";
import { RunPage } from "./run.tsx";

export default function Runs(): ReactNode {
  return (
    <Switch>
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route>
        <RunList />
      </Route>
    </Switch>
  );
}
